// Fits the columns to the pixels. Where several intervals share a bin, their mean is drawn with
// their worst behind it, so that no spike is averaged away.

/** @typedef {{first: number, last: number, start: number, end: number}} Bin a run of columns */

/** @param {number} time @returns {number} the first column that ends after it, or the last */
function columnAt(time) {
    let low = 0;
    for (let high = data.end.length - 1; low < high;) {
        const middle = (low + high) >> 1;
        if (data.end[middle] > time) high = middle;
        else low = middle + 1;
    }
    return low;
}

/** @param {number} first @param {number} last @returns {Bin} */
const binOf = (first, last = first) => ({first, last, start: data.start[first], end: data.end[last]});

/** @param {Span} span @returns {Bin} its columns; a load's end a little off the second */
function binAround({start, end}) {
    const slack = Math.min(0.1, (end - start) / 4);
    return binOf(columnAt(start + slack), columnAt(end - slack));
}

/** @param {number} from @param {number} to @param {number} count @returns {Bin[]} */
function binsOf(from, to, count) {
    const shortest = (to - from) / count;
    const end = Math.min(columnAt(to) + 2, data.end.length);
    const bins = [];
    for (let first = Math.max(columnAt(from) - 1, 0); first < end;) {
        let last = first;
        while (last + 1 < end && data.end[last + 1] - data.start[first] <= shortest * 1.5) last++;
        bins.push(binOf(first, last));
        first = last + 1;
    }
    return bins;
}

/** @param {Series} values @param {Bin} bin @returns {number|null} */
function meanOf(values, bin) {
    let [sum, seconds] = [0, 0];
    for (let column = bin.first; column <= bin.last; column++) {
        const value = values?.[column] ?? null;
        if (value === null) continue;
        sum += value * (data.end[column] - data.start[column]);
        seconds += data.end[column] - data.start[column];
    }
    return seconds > 0 ? sum / seconds : null;
}

/** @param {Series} values @param {Bin} bin @param {number} sign -1 for the lowest @returns its highest column */
function extremeColumn(values, bin, sign = 1) {
    const score = (/** @type {number} */ column) => sign * (values?.[column] ?? -sign * Infinity);
    let extreme = bin.first;
    for (let column = bin.first + 1; column <= bin.last; column++) {
        if (score(column) > score(extreme)) extreme = column;
    }
    return extreme;
}

/** @param {Series} values @param {Bin} bin @param {number} sign -1 for the lowest */
const extremeOf = (values, bin, sign = 1) => values?.[extremeColumn(values, bin, sign)] ?? null;

const heatRows = 22;

/** @param {Bin} bin @returns {number[]} each row's count a second */
function heatOf(bin) {
    const rates = new Array(heatRows).fill(0);
    for (let column = bin.first; column <= bin.last; column++) {
        const counts = data.heat[column];
        for (let at = 1; at < counts.length; at++) rates[counts[0] + at - 1] += counts[at] / (bin.end - bin.start);
    }
    return rates;
}
