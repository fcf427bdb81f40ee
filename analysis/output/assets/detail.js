// The card beside the timeline: the selected span's incident, whose traffic filled the disk, and its stalls.

const stallsShownAtFirst = 3;
const sendersShown = 6;

/** @param {string} share @param {string} colour @returns {(Node|string)[]} */
const shareView = (share, colour) => (colour ? [swatch(colour), element("b", "", share), " "] : []);

/** @param {Line[]} lines as lines_html() in html_summary.cpp lays them out */
function linesView(lines) {
    return element("dl", "lines", ...lines.flatMap(([label, words, share, colour, paste, notes], at) => [
        ...(lines[at - 1]?.[0] === label ? [] : [element("dt", "", data.texts[label])]),
        element("dd", "", ...shareView(share, colour), data.texts[words],
                ...(data.texts[paste] ? [element("code", "", data.texts[paste])] : []),
                ...notes.map((note) => element("small", "", data.texts[note])))]));
}

/** @param {Stall} stall */
function stallView(stall) {
    const note = [withClock(stall.start, `${+stall.start.toFixed(2)} s`), data.texts[stall.note]].filter(Boolean).join(", ");
    const stack = data.texts[stall.stack] ?
        [element("details", "", element("summary", "", "kernel stack"), element("pre", "", data.texts[stall.stack]))] : [];
    return element("div", "stall", element("b", "", formatMs(stall.ms)), ` ${data.texts[stall.process]} `,
                   element("code", "", data.texts[stall.call]), " ", element("span", "muted", note),
                   linesView(stall.lines), ...stack);
}

/** @param {Span} span @returns {HTMLElement[]} */
function stallViews(span) {
    if (!data.traced) {
        return [element("p", "muted", "Without a trace the stalls are unknown. To see them, run the load under ",
                        element("code", "", "sudo wbtrace record --path DIR -- COMMAND"), ".")];
    }
    const heading = element("h3", "", "Longest calls");
    const stalls = data.stalls.filter(({start, ms}) => overlap({start, end: start + ms / 1000}, span))
        .sort((one, other) => +one.own - +other.own);
    if (stalls.length === 0) {
        return [heading, element("p", "muted", "None of the stalls that this page keeps falls here. ",
                                 element("code", "", `--from ${Math.floor(span.start)}s --to ${Math.ceil(span.end)}s`),
                                 " gives a report of this time alone.")];
    }
    const views = [heading, ...stalls.slice(0, stallsShownAtFirst).map(stallView)];
    const rest = stalls.slice(stallsShownAtFirst);
    if (rest.length === 0) return views;
    const more = element("button", "", `Show ${rest.length} more`);
    more.onclick = () => {
        more.replaceWith(...rest.map(stallView));
        byId("detail").focus({preventScroll: true});
    };
    return [...views, more];
}

/** @param {Bin} bin @returns {{words: string, cause: number, mib: number}[]} largest first; they add up to all */
function sendersIn(bin) {
    /** @type {Map<string, {words: string, cause: number, mib: number}>} */
    const senders = new Map();
    /** @param {string} words @param {number} cause @param {number} mib */
    const add = (words, cause, mib) => senders.set(words, {words, cause, mib: mib + (senders.get(words)?.mib ?? 0)});
    for (let column = bin.first; column <= bin.last; column++) {
        const seconds = data.end[column] - data.start[column];
        const unnamed = data.traffic.means.map((values) => (values?.[column] ?? 0) * seconds);
        const whole = unnamed.reduce((sum, mib) => sum + mib);
        for (const [words, cause, mib] of data.senders[column]) {
            add(data.texts[words], cause, mib);
            unnamed[cause] -= mib;
        }
        // Less than this is left by rounding.
        unnamed.forEach((mib, cause) => mib > whole / 100 && add(`${data.causes[cause].label}, by others`, cause, mib));
    }
    return [...senders.values()].sort((one, other) => other.mib - one.mib);
}

/** @param {Bin} bin @returns {HTMLElement[]} */
function trafficViews(bin) {
    const senders = sendersIn(bin);
    const whole = senders.reduce((sum, {mib}) => sum + mib, 0);
    if (whole === 0) return data.traced ? [element("h3", "", "The disk completed next to nothing")] : [];
    const rows = senders.slice(0, sendersShown).filter(({mib}) => mib >= whole / 50).map(({words, cause, mib}) =>
        element("li", "", ...shareView(`${Math.round(100 * mib / whole)}%`, data.causes[cause].name), words, " ",
                element("span", "muted", formatMib(mib))));
    return [element("h3", "", `Whose traffic the disk served: ${formatMib(whole)} `,
                    element("span", "muted", "(shares of bytes, not of blame)")), element("ul", "senders", ...rows)];
}

/** @param {Bin} bin */
function loadWords(bin) {
    const [rate, mean, tail] = [extremeOf(data.lowest_rate, bin, -1), extremeOf(data.highest_mean, bin), extremeOf(data.tail, bin)];
    const isOne = bin.first === bin.last && !data.merged;
    return [rate !== null && `${isOne ? "" : "lowest "}${formatNumber(rate)} ${data.has_load ? "tps" : "syncs a second"}`,
            mean !== null && `mean latency ${isOne ? "" : "up to "}${formatMs(mean)}`,
            tail !== null && `${data.tail_name} ${formatMs(tail)}`].filter(Boolean).join(", ");
}

/** @param {Span} span @returns {Incident|undefined} the one that is just that span */
const incidentOf = (span) =>
    data.incidents.find(({start, end}) => Math.abs(start - span.start) < 0.05 && Math.abs(end - span.end) < 0.05);

/** @param {Span} span @param {boolean} isChosen @param {() => void} close */
function showDetail(span, isChosen, close) {
    const bin = binAround(span);
    const incident = incidentOf(span);
    const numbers = data.incidents.filter((one) => overlap(one, bin)).map((one) => one.number).sort((a, b) => a - b);
    const touches = numbers.length > 4 ? `${numbers.length} incidents` : `incident${numbers.length > 1 ? "s" : ""} ${numbers.join(", ")}`;
    const lines = incident?.lines ?? [];
    const isStep = (/** @type {Line} */ [label]) => ["try", "next"].includes(data.texts[label]);
    const closer = element("button", "close", "Close");
    closer.onclick = close;
    byId("detail").replaceChildren(
        closer, element("h2", "", incident ? data.texts[incident.title] : `${isChosen ? "" : "All in view: "}${formatSpan(bin)}`),
        element("p", "muted", [loadWords(bin), !incident && numbers.length > 0 && `with ${touches}`].filter(Boolean).join("; ")),
        linesView(lines.filter((line) => !isStep(line))), ...trafficViews(bin), linesView(lines.filter(isStep)),
        ...(isChosen || !data.traced ? stallViews(span) : [element("p", "muted", "Select a moment or a span to see who waited in it.")]));
    byId("detail").hidden = false;
    byId("detail").scrollTop = 0;
}
