// Puts the lanes on one time axis, and answers the pointer.

const axisWidth = 52;
const axisHeight = 18;
const pixelsInBin = 2;
const reachInPixels = 6;

/** @type {[number, number]} */
const wholeRun = [data.start[0], data.end[data.end.length - 1]];
let shown = wholeRun;
/** @type {{start: number, end: number}|null} a spike, or a column */
let selected = data.spikes[0] ?? null;
/** @type {Bin[]} */
let bins = [];
let redrawing = false;

/** @param {number} from @param {number} to @param {number} pixels */
function timeTicks(from, to, pixels) {
    const least = (to - from) / (pixels / 80);
    const steps = [1, 2, 5, 10, 20, 50, 100, 200, 500, 900, 1800, 3600, 7200, 10800, 21600, 43200];
    const step = steps.find((candidate) => candidate >= least) ?? 86400 * Math.ceil(least / 86400);
    const ticks = [];
    for (let time = Math.ceil(from / step) * step; time <= to; time += step) {
        ticks.push({v: time, label: step >= 900 ? `${time / 3600} h` : `${time} s`});
    }
    return ticks;
}

/** @param {Lane} lane @param {number} low @param {number} high */
function valueTicks(lane, low, high) {
    if (lane.logarithmic) {
        return [0.01, 0.1, 1, 10, 100, 1e3, 1e4, 1e5].map((ms) => ({v: rowOfMs(ms), label: formatMs(ms)}))
            .filter((tick) => tick.v > low && tick.v < high);
    }
    const unit = lane.format === formatMib && high > 2048 ? 1024 : 1;
    const decade = unit * 10 ** Math.floor(Math.log10(high / unit / 3));
    const step = decade * ([1, 2, 5].find((factor) => decade * factor * 3.2 > high) ?? 10);
    return [0, 1, 2, 3].map((count) => ({v: count * step, label: count ? lane.format(count * step) : "0"}))
        .filter((tick) => tick.v < high);
}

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
    if (!selected) return;
    pen.fillStyle = colourOf("muted");
    for (const x of [graph.toDomXCoord(selected.start) - 3, graph.toDomXCoord(selected.end) + 1]) {
        for (let y = 0; y < area.h; y += 6) pen.fillRect(Math.round(x), area.y + y, 1, 3);
    }
}

/** @param {Lane} lane @param {boolean} isLast only the last lane labels the time axis */
function makeLane(lane, isLast) {
    const readings = lane.traces.map(() => element("b", ""));
    const keys = lane.traces.map((trace, at) =>
        element("span", "key", swatch(trace.colour, trace.stroke), trace.label, " ", readings[at]));
    const plot = element("div", "plot");
    plot.id = lane.id;
    plot.style.height = `${lane.height + (isLast ? axisHeight : 0)}px`;
    plot.setAttribute("role", "img");
    plot.setAttribute("aria-label", `${lane.title} over time`);
    const title = element("h3", "", lane.title, " ", element("span", "muted", lane.unit));
    byId("lanes").append(element("div", "lane-head", title, ...keys), plot);

    const {mousedown, willDestroyContextMyself} = Dygraph.defaultInteractionModel;
    const options = viewOptions(lane);
    const graph = new Dygraph(plot, options.file, {
        ...options,
        legend: "never",
        highlightCircleSize: 0,
        rightGap: 12,
        // Without the touch handlers, a finger still scrolls the page.
        interactionModel: {mousedown, willDestroyContextMyself},
        underlayCallback: paintBackground,
        drawCallback: (/** @type {Dygraph} */ drawn, /** @type {boolean} */ isFirst) => {
            if (!isFirst && !redrawing) requestAnimationFrame(() => show(...drawn.xAxisRange()));
        },
        axes: {
            x: {drawAxis: isLast, drawGrid: false, ticker: timeTicks, axisLabelFontSize: 11},
            y: {axisLabelWidth: axisWidth + 4, axisLabelFontSize: 11, gridLineWidth: 1,
                ticker: (/** @type {number} */ low, /** @type {number} */ high) => valueTicks(lane, low, high)},
        },
    });
    return {lane, graph, plot, readings};
}

/** @param {Spike} spike */
function markLabel(spike) {
    const phase = data.texts[spike.phase];
    if (spike.cause === null) return phase || spike.when;
    return data.causes[spike.cause].label + (phase.startsWith("checkpoint") ? ", in a checkpoint" : "");
}

/** Marks the spikes above the lanes: the worst first, and with a label where there is room. */
function placeMarks() {
    const width = byId("marks").clientWidth;
    /** @type {{spike: Spike, left: number, right: number}[]} */
    const marks = [];
    /** @param {number} left @param {number} right @param {Spike} spike */
    const isFree = (left, right, spike) =>
        marks.every((mark) => mark.spike === spike || mark.right + 2 < left || mark.left - 2 > right);
    for (const spike of data.spikes.filter((one) => one.at >= shown[0] && one.at <= shown[1])) {
        const x = views[0].graph.toDomXCoord(spike.at);
        if (isFree(x - 12, x + 12, spike)) marks.push({spike, left: x - 12, right: x + 12});
    }
    byId("marks").replaceChildren(...marks.map((mark) => {
        const {spike} = mark;
        const label = markLabel(spike);
        const room = 8 + 6.6 * label.length;
        const button = element("button", "", swatch(causeColour(spike.cause)));
        if (mark.right + room < width && isFree(mark.left, mark.right + room, spike)) {
            mark.right += room;
            button.append(element("span", "", label));
        } else if (mark.left - room > 0 && isFree(mark.left - room, mark.right, spike)) {
            mark.left -= room;
            button.append(element("span", "", label));
            button.className = "leftward";
        }
        if (button.className) button.style.right = `${width - mark.right}px`;
        else button.style.left = `${mark.left}px`;
        button.title = `Spike at ${spike.when}: ${data.texts[spike.culprit]}`;
        button.setAttribute("aria-pressed", String(spike === selected));
        button.onclick = () => selectSpike(spike);
        return button;
    }));
}

/** @param {number|null} column at rest only the thresholds are given, as they may be off the scale */
function showReadings(column) {
    for (const {lane, readings} of views) {
        lane.traces.forEach((trace, at) => {
            const read = column ?? (trace.limit ? columnAt((shown[0] + shown[1]) / 2) : null);
            const value = read === null ? null : valueOf(trace, read);
            readings[at].textContent = value === null ? "" : lane.format(value);
        });
    }
}

/** @param {number} from @param {number} to */
function show(from, to) {
    const [first, last] = wholeRun;
    const length = Math.min(Math.max(to - from, 4), last - first);
    const start = Math.min(Math.max((from + to - length) / 2, first), last - length);
    shown = [start, start + length];
    bins = binsOf(...shown, byId("lanes").clientWidth / pixelsInBin);
    redrawing = true;
    for (const {lane, graph} of views) graph.updateOptions(viewOptions(lane));
    redrawing = false;
    decorate();
}

function decorate() {
    placeMarks();
    showReadings(null);
    const isWhole = shown[1] - shown[0] >= wholeRun[1] - wholeRun[0];
    for (const id of ["zoom-out", "zoom-reset"]) byId(id).toggleAttribute("disabled", isWhole);
}

/** @param {number} factor about the selection when that is in view */
function zoom(factor) {
    const inView = selected && selected.end > shown[0] && selected.start < shown[1];
    const [from, to] = selected && inView && factor < 1 ? [selected.start, selected.end] : shown;
    const half = (shown[1] - shown[0]) * factor / 2;
    show((from + to) / 2 - half, (from + to) / 2 + half);
}

/** @param {Spike} spike */
function selectSpike(spike) {
    selected = spike;
    showSpike(spike);
    show(...shown);
    byId("detail").firstElementChild?.scrollIntoView({block: "nearest"});
}

/** @param {MouseEvent} event */
const timeUnder = (event) => views[0].graph.toDataXCoord(event.clientX - views[0].plot.getBoundingClientRect().left);

/** @param {number} time picks the spike there, else the worst one within reach, else the column */
function selectAt(time) {
    const reach = reachInPixels * (shown[1] - shown[0]) / views[0].graph.getArea().w;
    const within = (/** @type {number} */ slack) =>
        data.spikes.find((spike) => time >= spike.start - slack && time < spike.end + slack);
    const spike = (reach < 1 && within(0)) || within(reach);
    if (spike) return selectSpike(spike);
    const column = columnAt(time);
    selected = {start: data.start[column], end: data.end[column]};
    showColumn(column);
    show(...shown);
}

function followPointer() {
    const label = element("span", "");
    const cursor = element("div", "", label);
    cursor.id = "cursor";
    cursor.hidden = true;
    byId("lanes").append(cursor);
    byId("lanes").onmousemove = (event) => {
        const time = timeUnder(event);
        cursor.hidden = time < shown[0] || time > shown[1];
        cursor.style.left = `${views[0].graph.toDomXCoord(time)}px`;
        label.textContent = formatMoment(data.end[columnAt(time)]);
        showReadings(cursor.hidden ? null : columnAt(time));
    };
    byId("lanes").onmouseleave = () => {
        cursor.hidden = true;
        showReadings(null);
    };
}

function listen() {
    let pressedAt = 0;
    for (const {plot} of views) {
        plot.addEventListener("mousedown", (event) => { pressedAt = event.clientX; }, true);
        plot.onclick = (event) => Math.abs(event.clientX - pressedAt) < 3 && selectAt(timeUnder(event));
        plot.ondblclick = () => show(...wholeRun);
    }
    byId("zoom-in").onclick = () => zoom(1 / 3);
    byId("zoom-out").onclick = () => zoom(3);
    byId("zoom-reset").onclick = () => show(...wholeRun);
    for (const link of document.querySelectorAll("a")) {
        const {spike, from, to} = link.dataset;
        link.onclick = () => {
            const span = spike ? data.spikes[+spike] : {start: Number(from), end: Number(to)};
            const margin = Math.max(15, (span.end - span.start) / 4);
            show(span.start - margin, span.end + margin);
            if (spike) selectSpike(data.spikes[+spike]);
        };
    }
    for (const query of ["(prefers-color-scheme: dark)", "print"]) {
        matchMedia(query).addEventListener("change", () => show(...shown));
    }
}

function makeTopRow() {
    const keys = data.checkpoints.length === 0 ? [] : ["write", "sync"].map(
        (phase) => element("span", "key", swatch(`${phase}-phase`), `checkpoint ${phase} phase`));
    const note = data.merged ? "quiet intervals are averaged, with the worst drawn faintly; --from and --to show each" : "";
    const title = element("h3", "", data.spikes.length > 0 ? "Spikes " : "No spikes ", element("span", "muted", note));
    const marks = element("div", "");
    marks.id = "marks";
    marks.hidden = data.spikes.length === 0;
    byId("lanes").append(element("div", "lane-head", title, ...keys), marks);
}

if (data.spikes.length > 0) showSpike(data.spikes[0]);
makeTopRow();
bins = binsOf(...shown, byId("lanes").clientWidth / pixelsInBin);
const views = lanesOfData().map((lane, at, all) => makeLane(lane, at === all.length - 1));
decorate();
followPointer();
listen();
