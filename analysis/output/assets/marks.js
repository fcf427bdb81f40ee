// The row of buttons that names the incidents above the lanes.

/** Marks each at its worst interval: the worst first, and with a label where there is room. */
function placeMarks() {
    const width = byId("marks").clientWidth;
    const focused = document.activeElement?.id;
    /** @type {{incident: Incident, left: number, right: number}[]} */
    const marks = [];
    /** @param {number} left @param {number} right @param {Incident} incident */
    const isFree = (left, right, incident) =>
        marks.every((mark) => mark.incident === incident || mark.right + 2 < left || mark.left - 2 > right);
    for (const incident of data.incidents.filter((one) => one.at >= shown[0] && one.at <= shown[1])) {
        const x = views[0].graph.toDomXCoord(incident.at);
        if (isFree(x - 12, x + 12, incident)) marks.push({incident, left: x - 12, right: x + 12});
    }
    const buttons = marks.map((mark) => {
        const {incident} = mark;
        const button = element("button", "", swatch(incident.colour));
        for (const label of [`${incident.number}: ${data.texts[incident.mark]}`.replace(/: $/, ""), `${incident.number}`]) {
            const room = 8 + 6.8 * label.length;
            if (mark.right + room < width && isFree(mark.left, mark.right + room, incident)) {
                mark.right += room;
            } else if (mark.left - room > 0 && isFree(mark.left - room, mark.right, incident)) {
                mark.left -= room;
                button.className = "leftward";
            } else {
                continue;
            }
            button.append(element("span", "", label));
            break;
        }
        if (button.className) button.style.right = `${width - mark.right}px`;
        else button.style.left = `${mark.left}px`;
        button.id = `mark-${incident.number}`;
        button.title = data.texts[incident.title];
        button.setAttribute("aria-label", button.title);
        button.setAttribute("aria-pressed", String(!!selected && incident === incidentOf(selected)));
        button.onclick = () => select(incident);
        return {button, at: incident.at};
    });
    byId("marks").replaceChildren(...buttons.sort((one, other) => one.at - other.at).map(({button}) => button));
    if (focused?.startsWith("mark-")) document.getElementById(focused)?.focus({preventScroll: true});
}

function makeTopRow() {
    const keys = data.checkpoints.length === 0 ? [] : ["write", "sync"].map(
        (phase) => element("span", "key", swatch(`${phase}-phase`), `checkpoint ${phase} phase`));
    const zones = data.clocks.map(({zone}) => zone).join(", then ");
    const notes = [data.incidents.length > 0 && "each lasts as long as its coloured line", zones && `times in ${zones}`,
                   data.merged && "quiet intervals are averaged, with the worst drawn faintly; --from and --to show each"];
    const title = element("h3", "", data.incidents.length > 0 ? "Incidents " : "No incidents ",
                          element("span", "muted", notes.filter(Boolean).join("; ").replace(/.+/, "($&)")));
    const marks = element("div", "");
    marks.id = "marks";
    marks.hidden = data.incidents.length === 0;
    byId("lanes").append(element("div", "lane-head", title, ...keys), marks);
}
