# shellcheck shell=bash
# What the cases need beyond accuracy/prelude.sh.

record() { "$WBTRACE" record -o "$TRACE" "$@"; }
drive() { "$WBTRACE" run -o "$TRACE" "$@"; }

# after SECONDS COMMAND...: the seconds count from the start of the recording.
after() {
    (
        until [[ -s $TRACE ]]; do nap 0.02; done
        nap "$1"
        "${@:2}"
    ) &
    later+=($!)
}

# set_disk FIELD VALUE: a field of SlowDevice.PANEL, up to 255.
set_disk() {
    local fields at=0
    read -ra fields <<<"$PANEL_FIELDS"
    until [[ ${fields[at]} == "$1" ]]; do ((++at)); done
    printf '%b' "\\x$(printf %02x "$2")" | dd of="$PANEL" bs=1 seek=$((8 * at)) conv=notrunc status=none
}

clean_up() {
    kill -CONT "$DISK_PID"
    fsfreeze -u . 2>/dev/null || true
    ((${#later[@]} == 0)) || [[ -s $TRACE ]] || kill "${later[@]}"
    for job in "${later[@]}"; do wait "$job" || true; done
    end_case
}
later=()
trap clean_up EXIT
