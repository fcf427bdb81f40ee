"""Benchmarks of the load driver. Needs root: python3 tests/bench/driver.py [NAME...]"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from rig import WBTRACE, MemoryDisk, Postgres, SlowDisk, report_of, run, wbtrace  # noqa: E402

MIB = 1 << 20


def drive(path: Path, options: str) -> Any:
    return json.loads(wbtrace("run", "--path", path, "--no-trace", "--format", "json", *options.split()).stdout)["load"]


def finished(load: Any) -> list[Any]:
    return [checkpoint for checkpoint in load["checkpoints"] if checkpoint["finished"]]


def checkpoint_s(load: Any) -> float:
    return float(statistics.median(each["write_s"] + each["sync_s"] for each in finished(load)))


def median_of(loads: list[Any], figure: str) -> float:
    return float(statistics.median(load["latency_ms"][figure] for load in loads))


def against_none(rounds: int, common: str, pacings: list[str]) -> None:
    runs: dict[str, list[Any]] = {pacing: [] for pacing in ["none", *pacings]}
    with SlowDisk() as disk:
        for _ in range(rounds):
            for pacing, loads in runs.items():
                loads.append(drive(disk.path, f"{common} --pacing {pacing}"))
    seconds = {pacing: statistics.median(map(checkpoint_s, loads)) for pacing, loads in runs.items()}
    for pacing, loads in runs.items():
        worst = median_of(loads, "max")
        print(f"{pacing:24} worst {worst:7.1f} ms ({median_of(runs['none'], 'max') / worst:5.1f}x less), "
              f"p99 {median_of(loads, 'p99'):7.1f} ms, checkpoint {seconds[pacing]:.2f} s "
              f"({seconds[pacing] / seconds['none']:.2f}x), {loads[0]['transactions']:.0f} transactions, "
              f"{sum(each['bytes'] for each in finished(loads[0])) / MIB:.0f} MiB")


def defaults(rounds: int) -> None:
    """Every pacing at default settings."""
    against_none(rounds, "--duration 20s", ["postgres", "rocksdb", "rocksdb-strict", "dontcache", "bounded --yield off", "bounded", "adaptive",
                                            "bounded --window 32kB"])


def curve(rounds: int) -> None:
    """Worst commit against checkpoint time, for a checkpoint written flat out."""
    windows = ["64kB", "128kB", "256kB", "512kB", "1MB", "2MB", "4MB", "16MB"]
    against_none(rounds, "--duration 9.9s --completion-target 0", [f"bounded --window {size}" for size in windows])


def adaptive(rounds: int) -> None:
    """One target latency on a slow and on a fast disk."""
    for speed in (30, 300):
        with SlowDisk(mib_per_s=speed) as disk:
            for options in ("--completion-target 0.6", "--completion-target 0"):
                loads = [drive(disk.path, f"--pacing adaptive --target-latency 20ms {options}") for _ in range(rounds)]
                p99 = median_of(loads, "p99")
                print(f"{speed:3} MiB/s {options:24} p99 {p99:.1f} ms ({p99 / 20:.2f}x the target), checkpoint "
                      f"{statistics.median(map(checkpoint_s, loads)):.2f} s, "
                      f"{sum(load['overdue_checkpoints'] for load in loads)} overdue")


def range_calls(trace: Path, *victim: object) -> Any:
    return next(call["ranges"] for call in report_of(trace, *victim)["calls"] if call["call"] == "sync_file_range")


def postgres_calls(server: Postgres, transactions: int, trace: Path) -> Any:
    server.sql("CHECKPOINT")
    run(*server.command("pgbench", "-n", "-c", 4, "-t", transactions // 4))
    checkpointer = server.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
    wbtrace("record", "--path", server.data, "-o", trace, "--", *server.command("psql", "-Xc", "CHECKPOINT"))
    return range_calls(trace, "--pid", checkpointer)


def calls_per_mib(ranges: Any) -> float:
    return float(sum(ranges["calls_by_flags"].values()) / (ranges["total_bytes"] / MIB))


def postgres(_rounds: int) -> None:
    """The checkpointer's sync_file_range calls beside those of a real PostgreSQL under pgbench."""
    with SlowDisk() as disk, tempfile.TemporaryDirectory() as traces, \
            Postgres(disk.path, shared_buffers="512MB", autovacuum="off", synchronous_commit="off") as server:
        # With room in each page an update dirties that page alone, as one of the driver's does.
        run(*server.command("pgbench", "-i", "-s", 10, "-F", 90))
        size = server.sql("SELECT pg_relation_size('pgbench_accounts')")
        for transactions in (2000, 10000, 30000):
            real = postgres_calls(server, transactions, Path(traces, f"real{transactions}"))
            trace = Path(traces, f"driver{transactions}")
            like_load = (f"--preset postgres --data-size {size} --shared-buffers 512MB --max-wal-size 512MB "
                         f"--synchronous-commit off --pages 1 --rate {transactions / 8} --checkpoint-interval 8s "
                         "--completion-target 0 --duration 15s")
            wbtrace("run", "--path", disk.path, "-o", trace, *like_load.split())
            ours = range_calls(trace, "--comm", "wbt-checkpoint")
            for name, ranges in (("PostgreSQL", real), ("driver", ours)):
                print(f"{transactions:5} transactions, {name:10} flags {list(ranges['calls_by_flags'])}, "
                      f"{ranges['total_bytes'] / MIB:5.1f} MiB, median {ranges['median_bytes'] / 1024:.0f} KiB, "
                      f"{calls_per_mib(ranges):5.1f} calls/MiB ({calls_per_mib(ranges) / calls_per_mib(real):.2f}x)")


def freeze(rounds: int) -> None:
    """The disk stops for 2 s of a 10 s run, and the transactions that were due meanwhile count."""
    for _ in range(rounds):
        with SlowDisk() as disk:
            options = "--no-trace --format json --rate 200 --duration 10s"
            command = [str(WBTRACE), "run", "--path", str(disk.path), *options.split()]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as driver:
                assert driver.stderr is not None
                next(line for line in driver.stderr if line.startswith("progress: 3."))
                disk.freeze(2)
                p99 = json.loads(driver.communicate()[0])["load"]["latency_ms"]["p99"]
        print(f"p99 {p99:.0f} ms ({p99 / 2000:.2f}x the freeze)")


def wal_buffers(rounds: int) -> None:
    """A bulk load with small and large log buffers, on a disk whose flush takes 8 ms."""
    with SlowDisk(flush_us=8000) as disk:
        for buffers in ("64kB", "16MB"):
            options = f"--preset bulk-load --duration 5s --checkpoint-interval 0 --wal-buffers {buffers}"
            tps = {method: statistics.median(drive(disk.path, f"{options} --wal-sync-method {method}")["tps"]
                                             for _ in range(rounds))
                   for method in ("fdatasync", "open_datasync")}
            print(f"{buffers:4} fdatasync {tps['fdatasync']:.1f} tps, open_datasync {tps['open_datasync']:.1f} tps "
                  f"({tps['fdatasync'] / tps['open_datasync']:.2f}x slower)")


def fio_rate(path: Path, options: str) -> float:
    job = f"--name=wal --rw=write --bs=8k --size=64m --overwrite=1 --time_based --runtime=2 --unlink=1 {options}"
    done = run("fio", f"--directory={path}", "--output-format=json", *job.split())
    return float(json.loads(done.stdout)["jobs"][0]["write"]["iops"])


def fio(rounds: int) -> None:
    """One client that writes and syncs 8 KiB at a time, beside fio doing the same."""
    common = "--clients 1 --rate 0 --pages 0 --wal-record-size 8kB --checkpoint-interval 0 --duration 2s"
    patterns = {"--wal-sync-method fdatasync": "--fdatasync=1",
                "--wal-sync-method open_datasync --direct-io wal": "--sync=dsync --direct=1"}
    with MemoryDisk() as disk:
        for ours, theirs in patterns.items():
            pairs = [(drive(disk.path, f"{common} {ours}")["tps"], fio_rate(disk.path, theirs)) for _ in range(rounds)]
            driver, peer = (statistics.median(side) for side in zip(*pairs))
            print(f"{ours:48} driver {driver:.0f}/s, fio {peer:.0f}/s ({driver / peer:.2f}x)")


def main() -> None:
    everything: list[Callable[[int], None]] = [defaults, curve, adaptive, postgres, freeze, wal_buffers, fio]
    benchmarks = {benchmark.__name__: benchmark for benchmark in everything}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(benchmarks))
    parser.add_argument("--rounds", type=int, default=3, help="figures are medians of this many runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(benchmarks):
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    for name in arguments.names or benchmarks:
        print(f"== {name}: {benchmarks[name].__doc__}", flush=True)
        benchmarks[name](arguments.rounds)


if __name__ == "__main__":
    main()
