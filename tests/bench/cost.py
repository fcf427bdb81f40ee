"""What tracing costs, as ratios to untraced, beside bcc's offcputime and biolatency. Needs root.

    PYTHONPATH=tests python3 tests/bench/cost.py [pipe] [syscall] [pgbench] [fio] [shares] [estimates] [start] [report] [crowd] [soak]
"""

import ctypes
import json
import math
import os
import re
import shutil
import signal
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Callable, Iterator

from cpu_share import Samples, sampled
from rig import BUILD, WBTRACE, MemoryDisk, Postgres, report_of, run, wbtrace
from rig.left_on import left_on, metrics_of, running
from rig.recording import CROWD, Recording, recording

ROUNDS = int(os.environ.get("ROUNDS", 21))
TOOLS = os.environ.get("TOOLS", "record,watch,watch --exact").split(",")
SAMPLED_S = 8
SOAK_S = int(os.environ.get("SOAK_S", 1200))


@contextmanager
def empty_hooks() -> Iterator[None]:
    """The kernel's own price: programs that do nothing, on the tracepoints that record runs most."""
    libbpf = ctypes.CDLL("libbpf.so.1")
    raw_tracepoint, return_zero = 17, struct.pack("<QQ", 0xB7, 0x95)
    with ExitStack() as undo:
        for name in b"sys_enter sys_exit sched_switch sched_waking block_bio_queue block_rq_issue block_rq_complete".split():
            program = libbpf.bpf_prog_load(raw_tracepoint, b"empty", b"GPL", return_zero, ctypes.c_size_t(2), None)
            link = libbpf.bpf_raw_tracepoint_open(name, program)
            assert program >= 0 and link >= 0, name
            undo.callback(os.close, program)
            undo.callback(os.close, link)
        yield


@contextmanager
def traced_by(tool: str, disk: MemoryDisk, work: Path) -> Iterator[None]:
    command, *options = tool.split()
    if command in ("record", "watch"):
        (work / "trace.wbt").unlink(missing_ok=True)
        trace = Recording(work, disk.path, *options, command=command)
        try:
            # By now it has read the kernel's symbols, which it does once.
            run("xfs_io", "-f", disk.path / "warm", "-c", "pwrite -q 0 8m", "-c", "fsync")
            time.sleep(0.3)
            yield
        finally:
            trace.end()
    elif tool == "empty hooks":
        with empty_hooks():
            yield
    else:
        script = f"mount -t tracefs tracefs /sys/kernel/tracing; exec stdbuf -oL {tool}"
        with subprocess.Popen(["unshare", "--mount", "sh", "-c", script], stdout=subprocess.PIPE, text=True) as peer:
            time.sleep(1)
            assert peer.poll() is None, f"{tool} did not start"
            try:
                yield
            finally:
                peer.kill()


def interval_of_median(values: list[float]) -> tuple[float, float]:
    """At least 95%, by the sign test; the whole range for fewer than six values."""
    count, outside = len(values), 0
    while sum(math.comb(count, below) for below in range(outside + 2)) <= 0.025 * 2**count:
        outside += 1
    return sorted(values)[outside], sorted(values)[-1 - outside]


def ratios(title: str, disk: MemoryDisk, tools: list[str], measure: Callable[[], float],
           after: Callable[[str, Path], None] = lambda tool, work: None) -> None:
    """Each tool's figure over the untraced ones on either side of it, as the median of the rounds."""
    found: dict[str, list[float]] = {tool: [] for tool in tools}
    plain = [measure()]
    with tempfile.TemporaryDirectory() as work:
        for _ in range(ROUNDS):
            for tool in tools:
                with traced_by(tool, disk, Path(work)):
                    figure = measure()
                after(tool, Path(work))
                plain.append(measure())
                found[tool].append(figure / statistics.mean(plain[-2:]))
    print(f"{title}: untraced {statistics.median(plain):.1f}")
    for tool, values in found.items():
        low, high = interval_of_median(values)
        print(f"  {tool:13} {statistics.median(values):.3f}x  ({low:.3f} to {high:.3f})", flush=True)


def micro(name: str) -> None:
    with MemoryDisk() as disk:
        ratios(f"{name}, ns", disk, [*TOOLS, "offcputime"], lambda: float(run(BUILD / "micro", name).stdout))


@contextmanager
def pgbench_server() -> Iterator[tuple[MemoryDisk, Postgres]]:
    with MemoryDisk(4096) as disk, Postgres(disk.path, autovacuum="off", max_wal_size="256MB") as server:
        run(*server.command("pgbench", "-i", "-q", "-s", 4))
        yield disk, server


def pgbench() -> None:
    with pgbench_server() as (disk, server):
        def tps() -> float:
            return float(re.findall(r"tps = ([\d.]+)", run(*server.command("pgbench", "-c", 4, "-T", 2)).stdout)[0])

        ratios("pgbench, tps", disk, [*TOOLS, "empty hooks", "offcputime"], tps)


def fio_job(disk: MemoryDisk, seconds: int, depth: int = 128) -> list[str]:
    return ["fio", "--name=w", f"--filename={disk.path}/f", "--size=256m", "--direct=1", "--bs=4k", "--rw=randwrite", "--norandommap",
            "--ioengine=libaio", f"--iodepth={depth}", f"--iodepth_batch={max(depth // 4, 1)}",
            f"--iodepth_batch_complete_max={depth}", "--time_based", f"--runtime={seconds}", "--output-format=json"]


@contextmanager
def filled_disk() -> Iterator[MemoryDisk]:
    with MemoryDisk() as disk:
        run("xfs_io", "-f", disk.path / "f", "-c", "pwrite -q -b 1m 0 256m", "-c", "fsync")
        yield disk


def fio() -> None:
    lost, sizes = [], []

    def inspect(tool: str, work: Path) -> None:
        if tool == "record":
            report = report_of(work / "trace.wbt")
            lost.append(report["run"]["lost_events"])
            sizes.append((work / "trace.wbt").stat().st_size / report["disks"][0]["writes"])

    with filled_disk() as disk:
        ratios("fio 4 KiB direct writes, IOPS", disk, [*TOOLS, "empty hooks", "biolatency"],
               lambda: float(json.loads(run(*fio_job(disk, 1)).stdout)["jobs"][0]["write"]["iops"]), inspect)
    print(f"  record lost {sum(lost)} events, and stored {max(sizes):.1f} bytes a request")


def shares_beside(title: str, disk: MemoryDisk, load: list[str]) -> None:
    """The tracer's share of the CPU time, from 10 s into a load that goes on."""
    def measure() -> Samples:
        with subprocess.Popen(load, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as running:
            time.sleep(10)
            with sampled("wbtrace") as samples:
                time.sleep(SAMPLED_S)
                assert running.poll() is None
                running.terminate()
        return samples

    found: dict[str, list[tuple[float, float]]] = {tool: [] for tool in TOOLS}
    plain = [measure()]
    with tempfile.TemporaryDirectory() as work:
        for _ in range(min(ROUNDS, 7)):
            traced = {}
            for tool in found:
                with traced_by(tool, disk, Path(work)):
                    traced[tool] = measure()
            plain.append(measure())
            for tool, samples in traced.items():
                found[tool].append(samples.share(plain[-2:]))
    print(f"{title}: the tracer's share of the CPU time")
    for tool, pairs in found.items():
        seen, whole = zip(*pairs)
        print(f"  {tool:13} {statistics.median(seen):.2%} ({min(seen):.2%} to {max(seen):.2%}) in stacks; "
              f"{statistics.median(whole):.2%} ({min(whole):.2%} to {max(whole):.2%}) with the hidden", flush=True)


def shares() -> None:
    with pgbench_server() as (disk, server):
        shares_beside("pgbench", disk, server.command("pgbench", "-n", "-c", 4, "-T", 600))
    with filled_disk() as disk:
        shares_beside("fio", disk, [*fio_job(disk, 600), "--thread"])


def estimates_beside(title: str, disk: MemoryDisk, load: list[str]) -> None:
    """Each metric of a watch that rests, over that of an exact one which sees the same minute."""
    with ExitStack() as undo:
        watches = [undo.enter_context(left_on(Path(undo.enter_context(tempfile.TemporaryDirectory())), "--path", disk.path, "--listen", 0, *more))
                   for more in (list[str](), ["--exact"])]
        with running(*load):
            time.sleep(60)
        time.sleep(6)
        resting, exact = map(metrics_of, watches)
    print(f"{title}: {resting['rested_seconds_total']:.0f} s at rest")
    for family in ("wait_seconds_total", "call_duration_seconds_count", "call_duration_seconds_sum", "disk_bytes_total", "disk_flushes_total"):
        names = [name for name in resting | exact if name.split("{")[0] == family]
        errors = [resting.get(name, 0) - exact.get(name, 0) for name in names]
        if total := sum(exact.get(name, 0) for name in names):
            misplaced = (sum(abs(error) for error in errors) - abs(sum(errors))) / 2
            print(f"  {family:28} {sum(errors) / total:+.1%} in all, {misplaced / total:.1%} under another label", flush=True)


def estimates() -> None:
    with pgbench_server() as (disk, server):
        estimates_beside("pgbench", disk, server.command("pgbench", "-n", "-c", 4, "-T", 600))
    with filled_disk() as disk:
        estimates_beside("fio", disk, [*fio_job(disk, 600), "--thread"])


def start() -> None:
    with MemoryDisk() as disk:
        def seconds() -> float:
            began = time.time()
            return float(wbtrace("record", "--path", disk.path, "--", "date", "+%s.%N").stdout.split()[0]) - began

        print(f"start to recording: {statistics.median(seconds() for _ in range(ROUNDS)):.2f} s")


def report() -> None:
    with filled_disk() as disk, tempfile.TemporaryDirectory() as work:
        figures = []
        for seconds in (3, 30):
            trace = Path(work, f"{seconds}.wbt")
            wbtrace("record", "--path", disk.path, "-o", trace, "--", *fio_job(disk, seconds, 1), "--ioengine=psync")
            timings = [run(shutil.which("time"), "-f", "%e %M", WBTRACE, "report", trace).stderr.split() for _ in range(3)]
            events, took, memory = report_of(trace)["run"]["events"], min(float(t[0]) for t in timings), int(timings[0][1])
            figures.append((events, took, memory))
            print(f"report: {events} events, {trace.stat().st_size / report_of(trace)['disks'][0]['writes']:.1f} bytes a request, "
                  f"{events / took / 1e6:.2f} million a second, {memory / 1024:.0f} MB")
    print("  {:.1f}x the events took {:.1f}x the time and {:.2f}x the memory".format(*(b / a for a, b in zip(*figures))))


def crowd() -> None:
    for threads in (500, 5000):
        for _ in range(min(ROUNDS, 3)):
            with MemoryDisk(256) as disk, tempfile.TemporaryDirectory() as work:
                trace = Path(work, "crowd.wbt")
                with recording(disk.path, trace=trace) as live:
                    run(sys.executable, "-c", CROWD, threads, cwd=disk.path)
                took = float(run(shutil.which("time"), "-f", "%e", WBTRACE, "report", trace).stderr.split()[-1])
            facts = live.report["run"]
            print(f"crowd of {threads}: {facts['events']} events, {facts['lost_events']} lost, "
                  f"{live.report['waited_by_cause']['unexplained'] / live.report['waited_ms']:.1%} unexplained, "
                  f"{live.report['outcome']}; report takes {took / 4:.2f} of the 4 s of commits", flush=True)


def soak() -> None:
    """Commits, direct writes, and ever new processes and files."""
    churn = "while :; do for n in 1 2 3 4 5 6 7 8; do echo x >n$RANDOM$RANDOM; done; sync n*; rm n*; sleep 0.05; done"
    with filled_disk() as disk, tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        tracers = {tool: Recording(Path(work), disk.path, command=tool) for tool, work in (("record", first), ("watch", second))}
        loads = [subprocess.Popen(argv, cwd=disk.path, stdout=subprocess.DEVNULL)
                 for argv in (["bash", "-c", churn], [*fio_job(disk, SOAK_S + 60, 1), "--rate_iops=1000", "--fdatasync=8"])]
        try:
            for tenth in range(1, 11):
                time.sleep(SOAK_S / 10)
                resident = {tool: int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{each.process.pid}/status").read_text())[0])
                            for tool, each in tracers.items()}
                print(f"soak {tenth * SOAK_S // 10} s:", *(f"{tool} {kib / 1024:.1f} MB" for tool, kib in resident.items()), flush=True)
        finally:
            for load in loads:
                load.send_signal(signal.SIGTERM)
                load.wait()
            for each in tracers.values():
                each.end()


BENCHMARKS: dict[str, Callable[[], None]] = {
    "pipe": lambda: micro("pipe"), "syscall": lambda: micro("syscall"), "pgbench": pgbench, "fio": fio,
    "shares": shares, "estimates": estimates, "start": start, "report": report, "crowd": crowd, "soak": soak,
}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[chosen]()
