// Puts the lanes on one time axis, and keeps the view: what is shown, and what is selected.

const axisWidth = 52;
const axisHeight = hasClock ? 36 : 22;
const pixelsInBin = 2;

/** @type {[number, number]} */
const wholeRun = [data.start[0], data.end[data.end.length - 1]];
let shown = wholeRun;
/** @type {Span|null} without one, the card tells of all that is shown */
let selected = null;
/** @type {Bin[]} */
let bins = [];

/** @param {Lane} lane @returns the options that change with the view and the colour scheme */
function viewOptions(lane) {
    const lines = lane.traces.filter((trace) => trace.stroke);
    // dygraphs draws the lines. The series "bars" is only the hook from which the rest is painted.
    const file = bins.flatMap((bin, at) => {
        const row = [(bin.start + bin.end) / 2, 0, ...lines.map((line) => lineHeight(lane, line, bin))];
        const followsGap = at > 0 && bin.start - bins[at - 1].end > 0.5;
        return followsGap ? [[bin.start, 0, ...lines.map(() => null)], row] : [row];
    });
    const bars = {plotter: (/** @type {DygraphDrawing} */ {drawingContext: pen, dygraph: graph}) => {
        if (lane.logarithmic) paintHeat(pen, graph, bins);
        paintShadows(pen, graph, lane, bins);
        paintStacks(pen, graph, lane, bins);
    }};
    const series = Object.fromEntries(lines.map((line) => [line.label, {
        color: colourOf(line.colour),
        strokeWidth: line.stroke === "line" && bins.length < 400 ? 1.5 : 1,
        strokePattern: line.stroke === "dashed" ? [6, 4] : line.stroke === "dotted" ? [2, 2] : null,
    }]));
    return {file, dateWindow: [...shown], valueRange: scaleOf(lane, bins), gridLineColor: colourOf("rule"),
            axisLineColor: colourOf("rule"), labels: ["time", "bars", ...lines.map((line) => line.label)],
            series: {...series, bars}};
}

/** @param {CanvasRenderingContext2D} pen @param {DygraphArea} area @param {Dygraph} graph */
function paintBackground(pen, area, graph) {
    paintBands(pen, graph, data.checkpoints.map((times) => [times[0], times[1]]), "write-phase");
    paintBands(pen, graph, data.checkpoints.map((times) => [times[2], times[3]]), "sync-phase");
    // Along the top, so that it hides no checkpoint.
    for (const {start, end, colour} of data.incidents) {
        pen.fillStyle = inkOf(pen, colour);
        pen.fillRect(graph.toDomXCoord(start), area.y, graph.toDomXCoord(end) - graph.toDomXCoord(start), 2);
    }
    if (!selected) return;
    pen.fillStyle = colourOf("ink");
    for (const x of [graph.toDomXCoord(selected.start) - 1, graph.toDomXCoord(selected.end)]) {
        for (let y = 0; y < area.h; y += 6) pen.fillRect(Math.round(x), area.y + y, 1, 3);
    }
}

/** @param {Lane} lane @param {boolean} hasAxis the first and the last lane label the time axis */
function makeLane(lane, hasAxis) {
    const readings = lane.traces.map(() => element("b", ""));
    const keys = lane.traces.map((trace, at) =>
        element("span", "key", swatch(trace.colour, trace.stroke), trace.label, " ", readings[at]));
    const plot = element("div", "plot");
    plot.id = lane.id;
    plot.style.height = `${lane.height + (hasAxis ? axisHeight : 0)}px`;
    plot.setAttribute("role", "img");
    plot.setAttribute("aria-label", `${lane.title} over time`);
    const title = element("h3", "", lane.title, " ", element("span", "muted", lane.unit));
    byId("lanes").append(element("div", "lane-head", title, ...keys), plot);

    const options = viewOptions(lane);
    const graph = new Dygraph(plot, options.file, {
        ...options,
        legend: "never",
        highlightCircleSize: 0,
        rightGap: 12,
        interactionModel: {},
        xAxisHeight: axisHeight,
        underlayCallback: paintBackground,
        axes: {
            x: {drawAxis: hasAxis, drawGrid: false, ticker: timeTicks, axisLabelFontSize: 11},
            y: {axisLabelWidth: axisWidth + 4, axisLabelFontSize: 11, gridLineWidth: 1,
                ticker: (/** @type {number} */ low, /** @type {number} */ high) => valueTicks(lane, low, high)},
        },
    });
    return {lane, graph, plot, readings};
}

/** @param {Bin|null} pointedAt else the selection is read, or only the thresholds, which may be off the scale */
function showReadings(pointedAt) {
    const read = pointedAt ?? (selected && binAround(selected));
    for (const {lane, readings} of views) {
        lane.traces.forEach((trace, at) => {
            const bin = (read?.first === read?.last && read) || (trace.limit && binOf(columnAt((shown[0] + shown[1]) / 2)));
            const value = bin ? valueOf(trace, bin) : null;
            readings[at].textContent = value === null ? "" : lane.format(value);
        });
    }
}

const isWhole = () => shown[1] - shown[0] >= wholeRun[1] - wholeRun[0];

/** @param {number} from @param {number} to */
function draw(from, to) {
    const [first, last] = wholeRun;
    const length = Math.min(Math.max(to - from, 4), last - first);
    const start = Math.min(Math.max((from + to - length) / 2, first), last - length);
    shown = [start, start + length];
    bins = binsOf(...shown, byId("lanes").clientWidth / pixelsInBin);
    for (const {lane, graph} of views) graph.updateOptions(viewOptions(lane));
    placeMarks();
    showReadings(null);
    for (const id of ["zoom-out", "zoom-reset", "earlier", "later"]) byId(id).setAttribute("aria-disabled", String(isWhole()));
}

function fillCard() {
    const hadFocus = byId("detail").contains(document.activeElement);
    showDetail(selected ?? {start: shown[0], end: shown[1]}, !!selected, () => select(null));
    if (hadFocus) byId("lanes").focus({preventScroll: true});
    byId("detail").classList.toggle("chosen", !!selected);
}

function saveView() {
    const pair = (/** @type {number[]} */ times) => times.map((time) => +time.toFixed(3)).join(",");
    const parts = [!isWhole() && `zoom=${pair(shown)}`, selected && `select=${pair([selected.start, selected.end])}`];
    history.replaceState(null, "", `#${parts.filter(Boolean).join("&") || "timeline"}`);
}

/** @param {number} from @param {number} to */
function show(from, to) {
    draw(from, to);
    if (!selected) fillCard();
    saveView();
}

/** @param {Span|null} span the view follows it */
function select(span) {
    selected = span && {start: span.start, end: span.end};
    const isOutside = span && !overlap(span, {start: shown[0], end: shown[1]});
    const shift = isOutside ? (span.start + span.end - shown[0] - shown[1]) / 2 : 0;
    draw(shown[0] + shift, shown[1] + shift);
    fillCard();
    saveView();
    const {top} = byId("detail").getBoundingClientRect();
    if (span && (top < 0 || top > innerHeight - 200)) byId("detail").scrollIntoView({block: "nearest"});
}

/** Without a view in the address, the whole run is shown. */
function loadView() {
    const address = new URLSearchParams(location.hash.slice(1));
    const spanOf = (/** @type {string} */ name) => {
        const [start, end] = (address.get(name) ?? "").split(",").map(Number);
        const isSound = Number.isFinite(start + end) && start < end && overlap({start, end}, {start: wholeRun[0], end: wholeRun[1]});
        return isSound ? {start, end} : null;
    };
    const [zoomed, chosen] = [spanOf("zoom"), spanOf("select")];
    selected = chosen;
    draw(zoomed?.start ?? wholeRun[0], zoomed?.end ?? wholeRun[1]);
    fillCard();
    if (zoomed || chosen) byId("stage").scrollIntoView();
}

makeTopRow();
bins = binsOf(...shown, byId("lanes").clientWidth / pixelsInBin);
const views = lanesOfData().map((lane, at, all) => makeLane(lane, at === 0 || at === all.length - 1));
loadView();
