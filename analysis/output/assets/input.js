// Answers the mouse, a finger and the keyboard, each of which can reach every view.

const reachInPixels = 6;

/** @param {number} factor about the selection when that is in view */
function zoom(factor) {
    const inView = selected && overlap(selected, {start: shown[0], end: shown[1]});
    const [from, to] = selected && inView && factor < 1 ? [selected.start, selected.end] : shown;
    const half = (shown[1] - shown[0]) * factor / 2;
    show((from + to) / 2 - half, (from + to) / 2 + half);
}

/** @param {number} share of the view's width */
function pan(share) {
    const shift = share * (shown[1] - shown[0]);
    show(shown[0] + shift, shown[1] + shift);
}

/** @param {number} sign -1 for the one before; it goes round at the ends */
function goToIncident(sign) {
    const inOrder = [...data.incidents].sort((one, other) => sign * (one.start - other.start));
    const next = inOrder.find((one) => selected && sign * (one.start - selected.start) > 0.05) ?? inOrder[0];
    if (next) select(next);
}

/** @param {number} sign -1 for earlier @param {boolean} widens */
function step(sign, widens) {
    if (!selected) return select(binOf(columnAt(shown[0])));
    const {first, last} = binAround(selected);
    // At least a pixel, or a long run would take thousands of presses.
    const stride = Math.ceil((columnAt(shown[1]) - columnAt(shown[0]) + 1) / 200);
    const column = Math.min(Math.max((sign < 0 ? first : last) + sign * stride, 0), data.end.length - 1);
    select(widens ? binOf(Math.min(first, column), Math.max(last, column)) : binOf(column));
}

/** @param {MouseEvent} event */
const timeUnder = (event) => views[0].graph.toDataXCoord(event.clientX - views[0].plot.getBoundingClientRect().left);

/** @param {number} time picks the incident there or within reach, and once that is selected, the column */
function selectAt(time) {
    const reach = reachInPixels * (shown[1] - shown[0]) / views[0].graph.getArea().w;
    const within = (/** @type {number} */ slack) =>
        data.incidents.find(({start, end}) => time >= start - slack && time < end + slack);
    const incident = within(0) ?? (reach > 0.5 ? within(reach) : undefined);
    select(incident && !(selected && incidentOf(selected) === incident) ? incident : binOf(columnAt(time)));
}

/** @param {string} id @param {...Node} children */
function overlay(id, ...children) {
    const made = Object.assign(element("div", "", ...children), {id, hidden: true});
    byId("lanes").append(made);
    return made;
}

function followMouse() {
    const label = element("span", "");
    const cursor = overlay("cursor", label);
    byId("lanes").onpointermove = (event) => {
        const time = timeUnder(event);
        const bin = binOf(columnAt(time));
        cursor.hidden = event.pointerType === "touch" || time < shown[0] || time > shown[1];
        cursor.style.left = `${views[0].graph.toDomXCoord(time)}px`;
        label.style.transform = `translateX(${-100 * (time - shown[0]) / (shown[1] - shown[0])}%)`;
        label.textContent = formatSpan(bin);
        showReadings(cursor.hidden ? null : bin);
    };
    byId("lanes").onpointerleave = () => {
        cursor.hidden = true;
        showReadings(null);
    };
}

/** A press selects a moment, a drag selects and zooms to a span, and a drag with Shift pans. */
function followDrags() {
    const brush = overlay("brush");
    /** @type {{x: number, time: number, pans: boolean}|null} */
    let press = null;
    const isDrag = (/** @type {PointerEvent} */ event) => !!press && Math.abs(event.clientX - press.x) > reachInPixels;
    const release = () => {
        press = null;
        brush.hidden = true;
    };
    for (const {plot} of views) {
        plot.onpointerdown = (event) => {
            if (event.button !== 0) return;
            press = {x: event.clientX, time: timeUnder(event), pans: event.shiftKey};
            plot.setPointerCapture(event.pointerId);
        };
        plot.onpointermove = (event) => {
            if (!press || !isDrag(event)) return;
            const shift = press.time - timeUnder(event);
            if (press.pans) return draw(shown[0] + shift, shown[1] + shift);
            brush.hidden = false;
            brush.style.left = `${Math.min(press.x, event.clientX) - plot.getBoundingClientRect().left}px`;
            brush.style.width = `${Math.abs(event.clientX - press.x)}px`;
        };
        plot.onpointerup = (event) => {
            if (!press) return;
            const [start, end] = [press.time, timeUnder(event)].sort((one, other) => one - other);
            if (!isDrag(event)) {
                selectAt(press.time);
            } else if (press.pans) {
                show(...shown);
            } else {
                draw(start, end);
                select(binAround({start, end}));
            }
            release();
        };
        plot.onpointercancel = release;
        plot.ondblclick = () => show(...wholeRun);
    }
}

function followControls() {
    /** @type {[button: string, keys: string[], act: (event: MouseEvent|KeyboardEvent) => void][]} */
    const controls = [
        ["zoom-in", ["+", "="], () => zoom(1 / 3)],
        ["zoom-out", ["-"], () => zoom(3)],
        ["zoom-reset", ["0"], () => show(...wholeRun)],
        ["earlier", [], () => pan(-0.5)],
        ["later", [], () => pan(0.5)],
        ["previous", ["p", "P"], () => goToIncident(-1)],
        ["next", ["n", "N"], () => goToIncident(1)],
        ["", ["ArrowLeft"], (event) => step(-1, event.shiftKey)],
        ["", ["ArrowRight"], (event) => step(1, event.shiftKey)],
        ["", ["Enter"], () => selected && show(selected.start, selected.end)],
        ["", ["Escape"], () => select(null)],
    ];
    for (const [button, , act] of controls) {
        if (button) byId(button).onclick = act;
    }
    byId("previous").hidden = byId("next").hidden = data.incidents.length === 0;
    byId("stage").onkeydown = (event) => {
        const act = controls.find(([, keys]) => keys.includes(event.key))?.[2];
        const isTheTargets = event.key === "Enter" && event.target !== byId("lanes");
        if (!act || isTheTargets || event.ctrlKey || event.metaKey || event.altKey) return;
        event.preventDefault();
        act(event);
    };
}

function followWindow() {
    addEventListener("hashchange", loadView);
    for (const link of document.querySelectorAll("a")) {
        link.onclick = () => {
            if (link.hash === location.hash) loadView();
            if (link.hash.includes("select=")) byId("lanes").focus({preventScroll: true});
        };
    }
    new ResizeObserver(() => requestAnimationFrame(() => {
        for (const {graph} of views) graph.resize();
        draw(...shown);
    })).observe(views[0].plot);
    for (const query of ["(prefers-color-scheme: dark)", "print"]) {
        matchMedia(query).addEventListener("change", () => draw(...shown));
    }
}

followMouse();
followDrags();
followControls();
followWindow();
