// The data, and helpers for elements, colours and units. Names reach the page only as text nodes.
"use strict";

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Data} */
const data = JSON.parse(byId("data").textContent || "");

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node|string)} children
 */
function element(tag, className, ...children) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...children);
    return made;
}

/** @param {string} name of a colour in the style sheet */
const colourOf = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** @param {string} colour @param {string} [stroke] "line", "dashed" or "dotted" */
function swatch(colour, stroke = "") {
    const made = element("i", `swatch ${stroke}`);
    made.style[stroke ? "color" : "background"] = `var(--${colour})`;
    return made;
}

const grouped = new Intl.NumberFormat("en");

/** @param {number} value */
const formatNumber = (value) => grouped.format(value >= 100 ? Math.round(value) : +value.toPrecision(3));

/** @param {number} ms */
const formatMs = (ms) => (ms >= 999.5 ? `${formatNumber(ms / 1000)} s` : `${formatNumber(ms)} ms`);

/** @param {number} mib */
const formatMib = (mib) => (mib >= 1024 ? `${formatNumber(mib / 1024)} GiB` : `${formatNumber(mib)} MiB`);

const hasClock = data.clocks.length > 0;

/** @param {number} seconds */
const clockAt = (seconds) => data.clocks.filter(({start}) => start <= seconds).pop() ?? data.clocks[0];

/** @param {number} seconds @returns {string} "10:15:42" */
const formatClock = (seconds) => new Date((clockAt(seconds).origin + seconds) * 1000).toISOString().slice(11, 19);

/** @param {number} start @param {string} seconds @returns {string} after the wall clock's time, if known */
const withClock = (start, seconds) =>
    (hasClock ? `${`${formatClock(start)} ${clockAt(start).zone}`.trim()} (${seconds})` : seconds);

/** @param {Span} span */
const formatSpan = ({start, end}) => withClock(start, `${+start.toFixed(1)} to ${+end.toFixed(1)} s`);

/** @param {Span} one @param {Span} other */
const overlap = (one, other) => one.start < other.end && one.end > other.start;
