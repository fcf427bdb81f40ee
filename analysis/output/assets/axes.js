// Where the axes have their ticks.

/** @param {number} from @param {number} to @param {number} pixels */
function timeTicks(from, to, pixels) {
    const least = (to - from) / (pixels / 80);
    const steps = [1, 2, 5, 10, 20, 50, 100, 200, 500, 900, 1800, 3600, 7200, 10800, 21600, 43200];
    const step = steps.find((candidate) => candidate >= least) ?? 86400 * Math.ceil(least / 86400);
    const ticks = [];
    for (let time = Math.ceil(from / step) * step; time <= to - least / 4; time += step) {
        const intoRun = step >= 900 ? `${time / 3600} h` : `${time} s`;
        ticks.push({v: time, label: hasClock ? `${formatClock(time)}<br>${intoRun}` : intoRun});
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
