"""The scripts are bash, in the words of accuracy/prelude.sh and outcomes/prelude.sh, and run on the slow disk."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Case:
    outcome: str
    script: str
    # Parts with these fields must be 70% of the worst incident's culprits. `path` is a part of the path.
    culprit: dict[str, str] = field(default_factory=dict)
    held_ms: float = 0  # how long the task that leads `held_up` must have been
    disk: dict[str, Any] = field(default_factory=dict)
    dirty_limit_mib: int = 0
    postgres: bool = False
    standby: bool = False  # the server on the slow disk follows another


FLUSH = "after 1.5 culprit -f big -c 'pwrite -q -b 1m 0 {}m' -c fsync"
BY_FLUSH = dict(cause="app_flush", comm="culprit", path="big")
BY_DEVICE = dict(cause="device")
ASYNC = "in_background --filename=wal --size=4m --rw=randwrite --bs=8k --direct=1 --iodepth=4 --rate_iops=100 --ioengine="
DRIVER = "drive --data-size 8MB --max-wal-size 4MB --wal-segment-size 2MB --rate 50 --checkpoint-interval 0 --duration"
PACED = """steps=(); for ((at = 0; at < 40 << 10; at += 256)); do
    steps+=(-c "pwrite -q -b 256k ${at}k 256k" -c "sync_range -w ${at}k 256k"); done
    record -- culprit -f big "${steps[@]}" -c fsync"""

CASES = {
    "commits": Case("healthy", "committer; record --duration 3s"),
    "commits-xfs": Case("healthy", "committer; record --duration 3s", disk=dict(fs="xfs")),
    "commits-btrfs": Case("healthy", "committer; record --duration 3s", disk=dict(fs="btrfs")),
    "slow-commits": Case("healthy", "committer; record --duration 3s", disk=dict(flush_us=30000)),
    "many-committers": Case("healthy", "committer --numjobs=16 --offset_increment=256k --size=256k; record --duration 3s"),
    "async-writes": Case("healthy", f"{ASYNC}libaio; record --duration 3s"),
    "lone-flush": Case("healthy", "record -- dd if=/dev/zero of=big bs=1M count=150 conv=fsync status=none"),
    "paced-flush": Case("healthy", PACED, disk=dict(mib_per_s=40)),
    "driver": Case("healthy", f"{DRIVER} 3s"),
    "pgbench": Case("healthy", "record --postgres pgdata -- pgbench -P 1 -N -T 4", postgres=True),

    "neighbours-flush": Case("stalled", f"committer; {FLUSH.format(60)}; record --duration 3s", BY_FLUSH, 400),
    "stuck-before-the-trace": Case("stalled", 'committer; kill -STOP "$DISK_PID"; nap 0.5; record --duration 2s', BY_DEVICE, 1500),
    "frozen-before-the-trace": Case("stalled", "committer; fsfreeze -f .; nap 0.5; record --duration 2s",
                                    dict(cause="lock", detail="freeze"), 1500),
    "busy-throughout": Case("stalled", """committer; as culprit fio --name=c --thread --output=/dev/null --filename=big --size=64m \
            --rw=write --bs=1m --direct=1 --ioengine=libaio --iodepth=8 --time_based --runtime=5 &
        until_busy; record --duration 3s; wait $!""", dict(comm="culprit", detail="direct_write"), 1500),
    "async-victim": Case("stalled", f"{ASYNC}io_uring; {FLUSH.format(60)}; record --duration 3s", BY_FLUSH, 300),
    "stall-fills-the-run": Case("stalled", f"""{DRIVER} 6s 2>"$WORK/lines" & until grep -qs 'progress: 1' "$WORK/lines"; do nap 0.05; done
        culprit -f big -c 'pwrite -q -b 1m 0 45m' -c fsync; wait $!""", BY_FLUSH, 3000, disk=dict(mib_per_s=10)),
    "disk-turns-slow": Case("stalled", "committer; after 3 set_disk slowdown 20; record --duration 10s", BY_DEVICE, 4500,
                            disk=dict(op_us=200, flush_us=1500)),
    "capped-volume": Case("stalled", f"committer; {FLUSH.format(120)}; record --duration 5s", BY_FLUSH, 1000,
                          disk=dict(mib_per_s=1000, cap_mib_per_s=40, burst_ms=1000, refill_ms=1000)),
    "small-files": Case("stalled", """mkdir "$WORK/image" layer; head -c 30M /dev/zero | split -b 3000 -a 4 - "$WORK/image/"
        tar -C "$WORK" -cf "$WORK/image.tar" image; committer; after 1.5 tar -C layer -xf "$WORK/image.tar"
        record --duration 5s""", dict(comm="tar", path="layer"), 300, disk=dict(mib_per_s=40, op_us=300), dirty_limit_mib=32),
    "standby-replay": Case("stalled", """for file in pgdata/base/*/*; do dd if="$file" iflag=nocache count=0 status=none; done
        after 2 kill -STOP "$DISK_PID"; record --postgres pgdata -- pgbench -P 1 -N -T 4""", BY_DEVICE, 1000, postgres=True, standby=True),

    "row-lock": Case("elsewhere", """after 2.5 psql -c 'begin; update pgbench_branches set bbalance = 0; select pg_sleep(2); commit'
        record --postgres pgdata -- pgbench -P 1 -c 8 -T 7""", postgres=True),
    "hung-server": Case("elsewhere", """psql -c "alter system set synchronous_standby_names = 'gone'" -c 'select pg_reload_conf()'
        nap 0.3; record --postgres pgdata --duration 3.5s -- pgbench -P 1 -T 4""", postgres=True),
    "write-errors": Case("failing", "committer --continue_on_error=all; after 1.5 set_disk failing 1; record --duration 2.5s"),
    "victim-filtered-out": Case("unknown", f"committer; {FLUSH.format(60)}; record --duration 3s --comm postgres"),
}
