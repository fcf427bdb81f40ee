# shellcheck shell=bash
# What the cases are written in. `victim`, `culprit`, `control` and `bystander` are xfs_io under those names.
# $N MiB keep the disk busy for a second, and $DIRTY is the xfs_io command that dirties that much.
set -eu

# as NAME PROGRAM ARGUMENT...: runs the program under that process name.
as() {
    local name=$1 program
    program=$(command -v "$2")
    shift 2
    local link=$WORK/${program##*/}.d/$name
    [[ -e $link ]] || { mkdir -p "${link%/*}" && ln -sf "$program" "$link"; }
    "$link" "$@"
}

nap() { read -rt "$1" <> <(:) || true; }

# in_background FIO_ARGUMENT...: starts the victim, and returns once it is at work.
in_background() {
    "$WORK/fio.d/victim" --name=v --thread --output=/dev/null --disk_util=0 --eta=never --time_based --runtime=120 \
        --exec_prerun=": >$WORK/ready" "$@" 2>/dev/null &
    background=$!
    until [[ -e $WORK/ready ]]; do
        kill -0 "$background"
        nap 0.02
    done
    nap 0.3
}

committer() {
    in_background --filename=wal --size=4m --rw=write --bs=8k --fdatasync=1 --thinktime=2000 "$@"
}

# Two controls work while the stall happens. `control` flushes a file on another traced disk, and must get no blame.
# `bystander` commits 4 KiB every $PAUSE seconds on the victim's disk, and must get no more than those cost.
start_control() {
    while printf 'pwrite -q 0 4k\nfdatasync\n' && [[ ! -e $WORK/ended ]]; do nap "$PAUSE"; done | bystander aside >/dev/null &
    bystander=$!
    control -f "$OTHER_DISK/control" -c "pwrite -q -b 1m 0 $((N / 4))m" -c fsync &
    control=$!
}

# Waits until the disk has a queue.
until_busy() {
    local reads writes
    for _ in {1..600}; do
        read -r reads writes <"/sys/block/$DISK_NAME/inflight"
        ((reads + writes < 4)) || return 0
        nap 0.005
    done
}

# flush_and COMMAND...: runs the command while the culprit's fsync fills the disk's queue.
flush_and() {
    culprit "$AWAY/big" -c "$DIRTY" -c fsync &
    local flusher=$!
    until_busy
    "$@"
    wait "$flusher"
}

# in_cgroup PATH COMMAND...
in_cgroup() (
    echo "$BASHPID" >"$1/cgroup.procs"
    shift
    "$@"
)

end_case() {
    : >"$WORK/ended"
    if [[ ${background:-} ]]; then
        nap 0.1
        kill "$background" || true # a failing disk may have ended it
        wait "$background" || true
    fi
    [[ -z ${control:-} ]] || wait "$control" "$bystander"
}
