// What the lanes show that is not a line: stacks, shadows, the heat map and bands.

/**
 * Fills a rectangle of data, on whole pixels and at least one wide.
 * @param {CanvasRenderingContext2D} pen @param {Dygraph} graph
 * @param {number} start @param {number} end @param {number} bottom @param {number} top
 */
function fillBox(pen, graph, start, end, bottom, top) {
    const left = Math.round(graph.toDomXCoord(start));
    const upper = Math.round(graph.toDomYCoord(top));
    pen.fillRect(left, upper, Math.max(Math.round(graph.toDomXCoord(end)) - left, 1),
                 Math.round(graph.toDomYCoord(bottom)) - upper);
}

/** @param {CanvasRenderingContext2D} pen @param {string} colour own flushes are hatched, as in the style sheet */
function inkOf(pen, colour) {
    if (colour !== "own") return colourOf(colour);
    const tile = Object.assign(document.createElement("canvas"), {width: 6, height: 6});
    const tilePen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
    tilePen.fillStyle = colourOf("own-ground");
    tilePen.fillRect(0, 0, 6, 6);
    tilePen.fillStyle = colourOf("own-stripe");
    for (let x = 0; x < 6; x++) tilePen.fillRect(x, 5 - x, 1, 1);
    return /** @type {CanvasPattern} */ (pen.createPattern(tile, "repeat"));
}

/** @param {CanvasRenderingContext2D} pen @param {Dygraph} graph @param {Lane} lane @param {Bin[]} bins */
function paintStacks(pen, graph, lane, bins) {
    const floors = bins.map(() => 0);
    const secondsInPixel = graph.toDataXCoord(1) - graph.toDataXCoord(0);
    for (const trace of lane.traces.filter((candidate) => !candidate.stroke)) {
        pen.fillStyle = inkOf(pen, trace.colour);
        bins.forEach((bin, at) => {
            const value = meanOf(trace.values, bin);
            const gap = bin.end - bin.start > 7 * secondsInPixel ? secondsInPixel : 0;
            if (value) fillBox(pen, graph, bin.start, bin.end - gap, floors[at], floors[at] += value);
        });
    }
}

/**
 * The worst interval of each bin that holds several.
 * @param {CanvasRenderingContext2D} pen @param {Dygraph} graph @param {Lane} lane @param {Bin[]} bins
 */
function paintShadows(pen, graph, lane, bins) {
    const colours = data.causes.map((cause) => inkOf(pen, cause.name));
    pen.fillStyle = colourOf("muted");
    pen.globalAlpha = 0.45;
    for (const bin of bins.filter((one) => data.merged || one.last > one.first)) {
        if (lane.stack) {
            const column = extremeColumn(lane.stack.peak, bin);
            pen.fillStyle = colours[lane.stack.peak_cause[column]];
            fillBox(pen, graph, bin.start, bin.end, 0, lane.stack.peak?.[column] ?? 0);
        } else if (lane.worst && !(lane.logarithmic && hasHeat)) {
            const [line, worst] = [lineHeight(lane, lane.traces[0], bin), heightOf(lane, lane.worst(bin))];
            if (line !== null && worst !== null) fillBox(pen, graph, bin.start, bin.end, line, worst);
        }
    }
    pen.globalAlpha = 1;
}

/**
 * The shade is logarithmic and never nothing, as the one slow commit among thousands is the point.
 * @param {CanvasRenderingContext2D} pen @param {Dygraph} graph @param {Bin[]} bins
 */
function paintHeat(pen, graph, bins) {
    const heat = bins.map(heatOf);
    const hottest = Math.log1p(Math.max(...heat.map((rates) => Math.max(...rates))));
    pen.fillStyle = colourOf("heat");
    heat.forEach((rates, at) => rates.forEach((rate, row) => {
        if (rate === 0) return;
        pen.globalAlpha = 0.2 + 0.6 * Math.log1p(rate) / hottest;
        fillBox(pen, graph, bins[at].start, bins[at].end, row, row + 1);
    }));
    pen.globalAlpha = 1;
}

/**
 * @param {CanvasRenderingContext2D} pen @param {Dygraph} graph
 * @param {[number, number][]} spans @param {string} colour
 */
function paintBands(pen, graph, spans, colour) {
    const area = graph.getArea();
    pen.fillStyle = colourOf(colour);
    for (const [start, end] of spans) {
        const left = graph.toDomXCoord(start);
        pen.fillRect(left, area.y, graph.toDomXCoord(end) - left, area.h);
    }
}
