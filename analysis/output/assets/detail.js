// The card under the timeline: the selected spike or column, and its stalls.

const stallsShownAtFirst = 3;

/** @param {string} heading @param {TextId} stack */
const stackView = (heading, stack) => (data.texts[stack] ?
    [element("details", "", element("summary", "", heading), element("pre", "", data.texts[stack]))] : []);

/** @param {string} share @param {string} colour @param {string} what @param {...(Node|string)} more */
const blameRow = (share, colour, what, ...more) => element(
    "li", "", element("b", "", share),
    element("div", "", swatch(colour), what, " ", element("span", "muted", ...more)));

/** @param {Stall} stall @param {Set<TextId>} advised the actions that stalls above it have shown */
function stallView(stall, advised) {
    const facts = element("dl", "");
    /** @param {string} label @param {(Node|string)[]} content */
    const add = (label, content) => {
        if (content.some(Boolean)) facts.append(element("dt", "", label), element("dd", "", ...content));
    };
    add("because of", [element("ul", "blame", ...stall.blame.map(([cause, percent, what, source, stack]) =>
        blameRow(`${Math.round(percent)}%`, causeColour(cause), data.texts[what], data.texts[source],
                 ...stackView("caller's stack", stack))))]);
    add("waited for", [data.texts[stall.waits], ...stackView("kernel stack", stall.stack)]);
    for (const [action, evidence] of stall.advice.filter((piece) => !advised.has(piece[0]))) {
        advised.add(action);
        add("try", [data.texts[action], " ", element("span", "muted", data.texts[evidence])]);
    }
    const note = [`at ${formatMoment(stall.start)}`, data.texts[stall.note]].filter(Boolean).join(", ");
    return element("div", "stall", element("b", "", formatMs(stall.ms)), ` ${data.texts[stall.process]} `,
                   element("code", "", data.texts[stall.call]), " ", element("span", "muted", note), facts);
}

/** @param {number} start @param {number} end @returns {HTMLElement[]} */
function stallViews(start, end) {
    if (!data.traced) {
        return [element("p", "muted", "Without a trace the stalls are unknown. To see them, run the load under ",
                        element("code", "", "sudo wbtrace record --path DIR -- COMMAND"), ".")];
    }
    const stalls = data.stalls.filter((stall) => stall.start < end && stall.start + stall.ms / 1000 > start)
        .sort((one, other) => +one.own - +other.own);
    if (stalls.length === 0) {
        return [element("p", "muted", "None of the stalls that this page keeps falls here. ",
                        element("code", "", `--from ${Math.floor(start)} --to ${Math.ceil(end)}`),
                        " gives a report of this time alone.")];
    }
    const advised = new Set();
    const views = stalls.slice(0, stallsShownAtFirst).map((stall) => stallView(stall, advised));
    const rest = stalls.slice(stallsShownAtFirst);
    if (rest.length === 0) return views;
    const more = element("button", "", `Show ${rest.length} more`);
    more.onclick = () => more.replaceWith(...rest.map((stall) => stallView(stall, advised)));
    return [...views, more];
}

/** @param {number} column */
function loadWords(column) {
    const [rate, mean, tail] = [data.rate, data.mean, data.tail].map((values) => values?.[column] ?? null);
    return [rate !== null && `${formatNumber(rate)} ${data.has_load ? "tps" : "syncs a second"}`,
            mean !== null && `mean latency ${formatMs(mean)}`,
            tail !== null && `${data.tail_name} ${formatMs(tail)}`].filter(Boolean).join(", ");
}

/** @param {string} title @param {string} note @param {HTMLElement[]} content */
function showDetail(title, note, content) {
    const heading = element("div", "heading", element("h2", "", title), element("span", "muted", note));
    byId("detail").replaceChildren(heading, ...content);
    byId("detail").hidden = false;
}

/** @param {Spike} spike */
function showSpike(spike) {
    const culprit = element("p", "", swatch(causeColour(spike.cause)),
                            element("b", "", `${spike.share} ${data.texts[spike.culprit]}`.trim()), " ",
                            element("span", "muted", data.texts[spike.source]));
    showDetail([`Spike at ${spike.when}`, data.texts[spike.phase]].filter(Boolean).join(", "),
               loadWords(columnAt(spike.at)), [culprit, ...stallViews(spike.start, spike.end)]);
}

/** @param {number} column */
function showColumn(column) {
    const [start, end] = [data.start[column], data.end[column]];
    showDetail(`From ${+start.toFixed(2)} s to ${formatMoment(end)}`, loadWords(column), stallViews(start, end));
}
