"""The kinds of stall. Each script is bash, after prelude.sh, in the victim's directory."""

from dataclasses import dataclass, field
from typing import Any

ALL = ("ext4", "xfs", "btrfs")


@dataclass(frozen=True)
class Case:
    script: str
    expected: dict[str, Any]  # the fields of the parts that are right; see blamed_ms
    prepare: str = ""
    call: str | tuple[str, ...] = ()  # the victim's call that must stall, where that is the point
    waits: tuple[str, ...] = ()  # and where it must have waited, in part
    also_true: dict[str, Any] = field(default_factory=dict)  # parts that count neither for nor against
    all_waiting: bool = False  # judge all the victim's waiting rather than its longest stall
    dirty_limit: float = 0  # in seconds of disk time
    limit: str = ""  # "io" or "memory": $LIMITED is a cgroup with such a limit
    sysctls: dict[str, int] = field(default_factory=dict)
    device: dict[str, Any] = field(default_factory=dict)
    stable_writes: bool = False
    mount_options: str = ""
    mkfs_options: dict[str, str] = field(default_factory=dict)
    file_systems: tuple[str, ...] = ALL
    guest_only: bool = False  # it changes something machine-wide, or needs cgroup v2


def beside_committer(culprit: str, expected: dict[str, Any], **more: Any) -> Case:
    return Case(f"committer; start_control; {culprit}", expected, **more)


def behind_flush(victim: str, **more: Any) -> Case:
    return Case(f"start_control; flush_and {victim}", flush("fsync"), **more)


def flush(call: str, file: str = "big") -> dict[str, Any]:
    return dict(cause="app_flush", detail=call, comm="culprit", file=file, own=False)


def writeback(reason: str | tuple[str, ...], file: str = "log", comm: str = "culprit") -> dict[str, Any]:
    return dict(cause="kernel_writeback", detail=reason, comm=comm, file=file)


BIG = 'culprit "$AWAY/big" -c "$DIRTY"'
LOG = 'culprit -f "$AWAY/log" -c "$DIRTY"'
FIO_CULPRIT = 'as culprit fio --name=c --thread --output=/dev/null --disk_util=0 --invalidate=0 --filename="$AWAY/big" --size=${N}m'
COLD = "xfs_io -f cold -c 'pwrite -q 0 1m' -c fsync -c 'fadvise -d 0 1m'"
WRITTEN = 'xfs_io big -c "$DIRTY" -c fsync -c "fadvise -d 0 ${N}m"'
GROWING = "in_background --filename=grow --size=64m --fallocate=none --rw=write --bs=8k --fsync=1"
MANY_FILES = "mkdir many; seq -f 'many/%0200g' $((N * 40)) | as {} xargs touch"
NO_EARLY_WRITEBACK = {"dirty_background_ratio": 90, "dirty_ratio": 95}

CASES = {
    # The kernel's writeback.
    "background": beside_committer(f"{LOG} -c 'pwrite -q -b 1m 1g '$((N * 3 / 2))m; nap 0.5", writeback("background"), dirty_limit=3.1,
                                   # The flusher's timer can fire meanwhile, and it then goes on for that reason.
                                   also_true=writeback("periodic")),
    "periodic": beside_committer(f"{LOG}; nap 3", writeback("periodic"), guest_only=True, file_systems=("ext4", "xfs"),
                                 sysctls={"dirty_expire_centisecs": 100, "dirty_writeback_centisecs": 50}),
    "vmscan": beside_committer(f'in_cgroup "$LIMITED" {LOG}; echo ${{N}}M >"$LIMITED/memory.reclaim" || true; nap 1.5',
                               writeback("vmscan"), limit="memory", sysctls=NO_EARLY_WRITEBACK, guest_only=True),
    "dirty-throttle": Case("start_control; victim -f log -c \"pwrite -q -b 64k 0 $((2 * N))m\"",
                           writeback("dirty_throttle", comm="victim"), dirty_limit=0.3, all_waiting=True),
    "memory-max": Case('start_control; in_cgroup "$LIMITED" victim -f log -c "pwrite -q -b 64k 0 $((4 * N))m"',
                       dict(cause="kernel_writeback"), limit="small-memory", all_waiting=True, guest_only=True),
    # Flushes that an application asks for.
    "sync_file_range": beside_committer(f"{BIG} -c 'sync_range -w 0 0'", flush("sync_file_range")),
    "fsync": beside_committer(f"{BIG} -c fsync", flush("fsync")),
    "fdatasync": beside_committer(f"{BIG} -c fdatasync", flush("fdatasync")),
    "msync": beside_committer(f'{BIG} -c "mmap -rw 0 ${{N}}m" -c "msync -s"', flush("msync")),
    "syncfs": beside_committer(f"{BIG} -c syncfs", flush("syncfs")),
    "sync": beside_committer(f"{BIG} -c sync", flush("sync"), guest_only=True),
    "o_sync": beside_committer('culprit -s big -c "pwrite -q -b ${N}m 0 ${N}m"', flush("o_sync")),
    "io_uring": beside_committer(f"{FIO_CULPRIT} --ioengine=io_uring --rw=write --bs=1m --io_size=$((N + 1))m --fsync=$N", flush("fsync")),
    "cache-debt": beside_committer(f"{BIG} -c 'sync_range -w 0 0'", flush("sync_file_range"), device={"cached": True}),
    "own-fsync": Case('start_control; victim big -c "$DIRTY" -c fsync',
                      dict(cause="app_flush", detail="fsync", comm="victim", file="big", own=True)),
    # Flushes that are side effects.
    "fadvise": beside_committer(f'{BIG} -c "fadvise -d 0 ${{N}}m"', flush("fadvise")),
    "rename": beside_committer(f"{LOG}; as culprit mv log wal2", flush("rename", file=""), prepare="echo old >wal2",
                               file_systems=("ext4", "btrfs")),
    "close": beside_committer('culprit -t wal2 -c "$DIRTY"', flush("close", "wal2"), prepare="echo old >wal2"),
    "umount": beside_committer(
        'culprit -f "$WORK/merged/log" -c "$DIRTY"; as culprit umount "$WORK/merged"', flush("umount", "log"),
        prepare='mkdir lower upper work "$WORK/merged"; '
                'mount -t overlay -o "lowerdir=$PWD/lower,upperdir=$PWD/upper,workdir=$PWD/work" overlay "$WORK/merged"'),
    # The journal.
    "journal-commit": Case(f"{MANY_FILES.format('culprit')}; start_control; victim -f grow -c 'pwrite -q 0 8k' -c fsync",
                           dict(cause="journal", detail="commit"), device={"mib_per_s": 2}, file_systems=("ext4", "xfs")),
    "ordered-data": Case(f"{LOG}; start_control; victim -f grow -c 'pwrite -q 0 8k' -c fsync",
                         dict(cause="journal", detail="ordered_data", comm="culprit", file="log"),
                         mount_options="nodelalloc", file_systems=("ext4",)),
    "log-space": Case("start_control; seq -f 'd%g' 3000 | as victim xargs -n 3000 \"$WORK/mkdir.d/victim\"",
                      dict(cause="journal"), waits=("log_space",), all_waiting=True, device={"mib_per_s": 8},
                      mkfs_options={"ext4": "-J size=4"}, file_systems=("ext4",), prepare="as victim mkdir first"),
    # Other I/O.
    "direct-write": beside_committer('culprit -d "$AWAY/big" -c "pwrite -q -b ${N}m 0 ${N}m"',
                                     dict(cause="other_io", detail="direct_write", comm="culprit", file="big")),
    "direct-write-aio": beside_committer(f"{FIO_CULPRIT} --ioengine=libaio --direct=1 --iodepth=64 --rw=write --bs=1m",
                                         dict(cause="other_io", detail="direct_write", comm="culprit")),
    "read": beside_committer('culprit -d big -c "pread -q -b ${N}m 0 ${N}m"',
                             dict(cause="other_io", detail="read", comm="culprit"), prepare=WRITTEN),
    "discard": beside_committer("as culprit fstrim .", dict(cause="other_io", detail="discard", comm="culprit"),
                                device={"discard_us": 100_000, "size_mib": 1024}),
    "swap": beside_committer(
        'swapon swap; in_cgroup "$LIMITED" as culprit dd if=/dev/urandom of=/dev/null bs=$((3 * N))M count=1 status=none; swapoff swap',
        dict(cause="other_io", detail="swap"), prepare="fallocate -l 200M swap; chmod 600 swap; mkswap -q swap",
        limit="small-memory", file_systems=("ext4",), guest_only=True),
    # Limits, the device, locks and the CPU.
    "io-limit": Case('start_control; in_cgroup "$LIMITED" victim -d big -c "pwrite -q -b 1m 0 $((N / 4))m"',
                     dict(cause="io_limit", file="wbtrace-limited"), limit="io", all_waiting=True, file_systems=("ext4", "xfs")),
    "io-limit-fsync": Case('start_control; in_cgroup "$LIMITED" victim -f log -c "pwrite -q -b 1m 0 $((N / 4))m" -c fsync',
                           dict(cause="io_limit", detail="io.max", file="wbtrace-limited"), limit="io", guest_only=True),
    # The limit must hold for longer than a guest takes to start the victim.
    "io-limit-journal": Case(
        "in_cgroup \"$LIMITED\" culprit -f log -c \"pwrite -q -b 1m 0 $((N * 3 / 4))m\" -c 'sync_range -w 0 0'; "
        "start_control; victim -f grow -c 'pwrite -q 0 8k' -c fsync", dict(cause="io_limit", detail="io.max", file="wbtrace-limited"),
        limit="io", mount_options="nodelalloc", file_systems=("ext4",), guest_only=True),
    "frozen-device": beside_committer('kill -STOP "$DISK_PID"; nap 1; kill -CONT "$DISK_PID"', dict(cause="device")),
    "frozen-file-system": beside_committer("culprit -x . -c freeze; nap 1; culprit -x . -c thaw",
                                           dict(cause="lock", detail="freeze", comm="culprit")),
    "inode-lock": Case(
        "in_background --filename=wal --size=8k --rw=write --bs=8k --thinktime=1000; start_control; "
        'culprit wal -c "pwrite -q -b $((4 * N))m 0 $((4 * N))m" -c "truncate 8k"',
        dict(cause="lock", detail="inode", comm="culprit"), call="write"),
    "inode-lock-holder-stalled": Case(
        "in_background --filename=wal --size=8k --rw=write --bs=8k --thinktime=1000; start_control; "
        'culprit wal -c "pwrite -q -b $((2 * N))m 0 $((2 * N))m"',
        writeback("dirty_throttle", "wal"), call="write", waits=("inode_lock",), dirty_limit=0.3),
    "cpu-starvation": Case(
        "committer --cpus_allowed=0; start_control; chrt --idle --all-tasks --pid 0 $background; "
        "as hog fio --name=h --thread --output=/dev/null --ioengine=cpuio --cpuload=100 --cpus_allowed=0 --runtime=1 --time_based",
        dict(cause="cpu", detail="run_queue")),
    "unlink-large": Case("start_control; as victim rm huge", dict(cause="cpu"), call="unlink", waits=("running",),
                         prepare='xfs_io -f huge -c "truncate $((12 * N))m" -c "fadvise -r" -c "pread -q -b 4k 0 $((12 * N))m"'),
    # Victims that call no sync.
    "locked-transaction": Case(
        "in_background --filename=grow --size=1g --fallocate=none --rw=write --bs=4k --thinktime=1000; start_control; "
        # The culprit's partial write holds the transaction open while it reads, and the commit waits for it.
        'kill -STOP "$DISK_PID"; culprit cold -c "pwrite -q 100 10" & nap 0.3; culprit -f empty -c fsync & '
        'nap 1; kill -CONT "$DISK_PID"; nap 0.2',
        dict(cause="device"), prepare=COLD, call="write", waits=("journal_locked",), mount_options="nodelalloc", file_systems=("ext4",)),
    "mapped-store": Case('start_control; victim big -c "mmap -w 0 ${N}m" -c "mwrite 0 ${N}m"',
                         writeback(("dirty_throttle", "background"), "big", "victim"), call="page_fault", dirty_limit=0.2, all_waiting=True),
    "stable-page": Case(
        "in_background --filename=big --offset=$((N - 1))m --size=4k --rw=write --bs=4k --invalidate=0 --thinktime=1000; "
        # An earlier bystander would make the kernel throttle the flush, and on btrfs the victim then waits for a page lock.
        f"{BIG} -c 'sync_range -w 0 0'; start_control; culprit big -c 'sync_range -a 0 0'",
        flush("sync_file_range"), call="write", waits=("stable_page", "page_under_writeback", "ordered_extent"), stable_writes=True),
    "victim-read": behind_flush("victim cold -c 'pread -q 0 4k'", prepare=COLD, call="read"),
    "cold-open": behind_flush("as victim cat deep/last", call="open", file_systems=("ext4", "xfs"),
                              prepare='mkdir deep; touch deep/{1..500} deep/last; device=$(findmnt -nro SOURCE .); '
                                      'cd /; umount "$AWAY"; mount "$device" "$AWAY"'),
    "partial-write": behind_flush("victim cold -c 'pwrite -q 100 10'", prepare=COLD, call="write"),
    "victim-io_uring": Case(f"committer --ioengine=io_uring; start_control; {BIG} -c fsync", flush("fsync"), call=("fsync", "fdatasync")),
    "unlink-under-writeback": Case(
        "start_control; culprit big -c \"$DIRTY\" -c 'sync_range -w 0 0'; as victim rm big", flush("sync_file_range"),
        call="unlink", file_systems=("ext4", "xfs")),
    "close-large": Case('start_control; victim -t wal2 -c "pwrite -q -b 1m 0 $((3 * N))m" -c close',
                        dict(cause="app_flush", detail="close", comm="victim", own=True), prepare="echo old >wal2", call="close"),
    "range-sync-blocks": Case(
        "start_control; victim -f log -c \"pwrite -q -b 1m 0 $((3 * N))m\" -c 'sync_range -w 0 0'",
        dict(cause="app_flush", detail="sync_file_range", own=True), call="sync_file_range",
        waits=("request_slot", "writeback_throttling")),
}

# The least share that the planted cause may get: about 20 points under the lowest that was measured, on two busy cores
# and in emulated guests.
FLOORS = dict.fromkeys(CASES, 0.75) | {
    # The limited writes' own time in the disk, or the lock holder's running time, is rightly a large second.
    "io-limit": 0.55, "io-limit-fsync": 0.6, "io-limit-journal": 0.4, "inode-lock-holder-stalled": 0.6,
    # Much of the stall is work for a CPU, which may be busy or emulated.
    "own-fsync": 0.6, "vmscan": 0.65, "memory-max": 0.65, "background": 0.7,
    # A starved guest leaves part of the stall unexplained, or its disk really is slow.
    "ordered-data": 0.5, "sync": 0.65, "sync_file_range": 0.65, "frozen-file-system": 0.7,
    # The stall is short, so one wait for a CPU weighs much.
    "victim-read": 0.7, "discard": 0.7, "unlink-under-writeback": 0.7,
}

# The cases that are run on every stack, where the file systems alone get all.
ON_EVERY_STACK = ("fsync", "background", "direct-write", "frozen-device")
