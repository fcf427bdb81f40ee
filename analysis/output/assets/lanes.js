// What each lane of the timeline shows, and on what scale.

/**
 * @typedef {object} Trace
 * @property {string} label
 * @property {string} colour
 * @property {Series} values
 * @property {string} [stroke] "line", "dashed" or "dotted"; without one it is stacked as bars
 * @property {boolean} [peak] a bin shows its highest value, not its mean
 * @property {boolean} [limit] a threshold, which is left off the scale when far above the rest
 *
 * @typedef {object} Lane
 * @property {string} id
 * @property {string} title
 * @property {string} unit
 * @property {number} height
 * @property {Trace[]} traces
 * @property {(value: number) => string} format
 * @property {Stack} [stack] what its bars come from
 * @property {(bin: Bin) => number|null} [worst] how far the shadow of its first line reaches
 * @property {boolean} [logarithmic] its y counts rows of the heat map
 */

/** @param {Stack} stack @returns {Trace[]} with own flushes at the bottom, and unexplained on top */
function causeTraces(stack) {
    const traces = data.causes.map((cause, at) => ({label: cause.label, colour: cause.name, values: stack.means[at]}));
    return [...traces.slice(-1), ...traces.slice(1, -1), traces[0]];
}

const hasHeat = data.heat.some((counts) => counts.length > 1);

function latencyUnit() {
    const lines = data.has_load ? "of transactions" : "of sync calls";
    if (!hasHeat) return lines;
    return data.has_load && !data.heat_of_load ? `${lines}; shaded: sync calls` : `${lines}; darker is more`;
}

/** @returns {Lane[]} those that have something to draw */
function lanesOfData() {
    /** @type {Lane[]} */
    const lanes = [
        {id: "throughput", title: "Throughput", unit: `${data.has_load ? "transactions" : "sync calls"} a second`,
         height: 84, format: formatNumber, worst: (bin) => extremeOf(data.lowest_rate, bin, -1) ?? 0,
         traces: [{label: data.has_load ? "tps" : "syncs", colour: "ink", values: data.rate, stroke: "line"}]},
        {id: "latency", title: "Latency", unit: latencyUnit(), height: 116, format: formatMs, logarithmic: true,
         worst: (bin) => extremeOf(data.highest_mean, bin),
         traces: [{label: "mean", colour: "ink", values: data.mean, stroke: "line"},
                  {label: data.tail_name, colour: "muted", values: data.tail, stroke: "dotted", peak: true}]},
        {id: "waiting", title: "Time waited", unit: "in each second, by all tasks; solid is caused by others", height: 104,
         format: formatMs, stack: data.waited, traces: causeTraces(data.waited)},
        {id: "traffic", title: "Disk traffic", unit: "a second", height: 92, format: formatMib,
         stack: data.traffic, traces: causeTraces(data.traffic)},
        {id: "memory", title: "Dirty memory", unit: "whole machine", height: 72, format: formatMib,
         traces: [{label: "dirty", colour: "ink", values: data.dirty, stroke: "line", peak: true},
                  {label: "under writeback", colour: "muted", values: data.writeback, stroke: "line", peak: true},
                  {label: "background threshold", colour: "muted", values: data.background_threshold,
                   stroke: "dashed", limit: true},
                  {label: "hard threshold", colour: "ink", values: data.threshold, stroke: "dotted", limit: true}]},
    ];
    const drawn = lanes.map((lane) => ({...lane, traces: lane.traces.filter((trace) => trace.values)}))
        .filter((lane) => lane.traces.length > 0);
    return drawn.length > 0 ? drawn : [{...lanes[0], traces: [{...lanes[0].traces[0], values: data.end.map(() => 0)}]}];
}

/** @param {Trace} trace @param {Bin} bin */
const valueOf = (trace, bin) => (trace.peak ? extremeOf : meanOf)(trace.values, bin);

/** @param {number} ms @returns {number} row n of the heat map lies between n and n + 1 */
const rowOfMs = (ms) => Math.max(Math.log2(ms / 0.016) + 1, 0);

/** @param {Lane} lane @param {number|null} value */
const heightOf = (lane, value) => (value !== null && lane.logarithmic ? rowOfMs(value) : value);

/** @param {Lane} lane @param {Trace} trace @param {Bin} bin */
const lineHeight = (lane, trace, bin) => heightOf(lane, valueOf(trace, bin));

/** @param {Lane} lane @param {Bin[]} bins @returns {[number, number]} */
function scaleOf(lane, bins) {
    /** @param {boolean} limits */
    const heights = (limits) => lane.traces.filter((trace) => trace.stroke && !!trace.limit === limits)
        .flatMap((trace) => bins.flatMap((bin) => lineHeight(lane, trace, bin) ?? []));
    if (lane.logarithmic) {
        const rows = bins.flatMap((bin) => heatOf(bin).flatMap((rate, row) => (rate > 0 ? [row, row + 1] : [])));
        const shadows = bins.flatMap((bin) => heightOf(lane, lane.worst?.(bin) ?? null) ?? []);
        const all = [...heights(false), ...shadows, ...new Set(rows)];
        if (all.length === 0) return [0, heatRows];
        const low = Math.floor(Math.min(...all) - 0.5);
        return [low, Math.max(Math.ceil(Math.max(...all)) + 0.5, low + 7)];
    }
    const bars = bins.map((bin) => extremeOf(lane.stack?.peak ?? null, bin) ?? 0);
    const peak = Math.max(...heights(false), ...bars);
    return [0, 1.1 * Math.max(peak, ...heights(true).filter((limit) => limit < 6 * peak)) || 1];
}
