"""Disks that turn slow, are capped, or serve many requests at once."""

import subprocess
import time
from contextlib import contextmanager

import pytest
from rig import SlowDisk, blamed_ms, run
from rig.recording import COMMITTER, recording

pytestmark = pytest.mark.root

FLUSH = ("xfs_io", "-f", "big", "-c")


@contextmanager
def committing(disk):
    run("xfs_io", "-f", "wal", "-c", "pwrite -q 0 4m", "-c", "fsync", cwd=disk.path)
    idle = disk.counter("flushes")
    with subprocess.Popen([*COMMITTER.split(), "--runtime=120"], cwd=disk.path, stdout=subprocess.DEVNULL) as committer:
        try:
            while disk.counter("flushes") == idle and committer.poll() is None:
                time.sleep(0.02)
            yield committer.pid
        finally:
            committer.terminate()


def blame_of(report, pid):
    (process,) = (each for each in report["processes"] if each["pid"] == pid)
    return process["blame"]


def flush(disk, mib):
    return subprocess.Popen([*FLUSH, f"pwrite -q -b 1m 0 {mib}m", "-c", "sync_range -w 0 0", "-c", "fdatasync"], cwd=disk.path)


def neighbour(disk, seconds, *options):
    run("fio", "--name=neighbour", "--thread", "--output=/dev/null", "--filename=big", "--size=8m", "--direct=1",
        "--ioengine=libaio", "--rw=randwrite", "--time_based", f"--runtime={seconds}", *options, cwd=disk.path)


def fill(disk):
    run(*FLUSH, "pwrite -q -b 1m 0 8m", "-c", "fsync", cwd=disk.path)


def test_a_disk_that_turns_slow_stays_at_fault():
    with SlowDisk(op_us=300, flush_us=1500) as disk, committing(disk) as victim, recording(disk.path) as trace:
        time.sleep(2)
        disk.set(slowdown=10)
        time.sleep(4)
    blame = blame_of(trace.report, victim)
    # No request is slow enough to show it alone, and nine tenths of the waiting are added.
    assert blamed_ms(blame, cause="device") > 0.7 * 0.9 * 3500
    last = trace.report["intervals"][5]["blame"]
    assert blamed_ms(last, cause="device") > 0.7 * blamed_ms(last)


def test_a_disk_that_is_always_slow_is_not():
    with SlowDisk(flush_us=30_000) as disk, committing(disk) as victim, recording(disk.path) as trace:
        time.sleep(2.5)
    blame = blame_of(trace.report, victim)
    assert blamed_ms(blame, cause="device") < 0.05 * blamed_ms(blame)


@pytest.mark.parametrize("refill_ms", [0, 700])
def test_a_cap_on_bytes_is_charged_to_who_spent_it(refill_ms):
    with SlowDisk(mib_per_s=2000, cap_mib_per_s=20, burst_ms=700, refill_ms=refill_ms) as disk:
        with committing(disk) as victim, recording(disk.path) as trace:
            time.sleep(1)
            with flush(disk, 60) as culprit:
                pass
    blame = blame_of(trace.report, victim)
    spent = blamed_ms(blame, pid=culprit.pid)
    assert spent > max(1200, 4 * blamed_ms(blame, cause="device"))
    assert trace.report["disks"][0]["cap_bytes_per_s"] == pytest.approx(20 << 20, rel=0.15)
    assert all(part["bytes"] <= 60 << 20 for stall in trace.report["stalls"] for part in stall["blame"])


def test_a_cap_on_requests_is_charged_to_who_spent_it():
    with SlowDisk(mib_per_s=2000, cap_requests_per_s=500, refill_ms=400) as disk:
        fill(disk)
        with committing(disk) as victim, recording(disk.path) as trace:
            time.sleep(1)
            neighbour(disk, 4, "--bs=4k", "--iodepth=16")
    blame = blame_of(trace.report, victim)
    assert blamed_ms(blame, file="big") > max(1500, 4 * blamed_ms(blame, cause="device"))
    assert trace.report["disks"][0]["cap_requests_per_s"] == pytest.approx(500, rel=0.15)


@pytest.mark.parametrize("device", [dict(mib_per_s=60), dict(mib_per_s=2000, cap_mib_per_s=30, refill_ms=400)], ids=["plain", "capped"])
def test_a_disk_that_stops_while_a_neighbour_writes_is_at_fault(device):
    with SlowDisk(**device) as disk, committing(disk) as victim, recording(disk.path) as trace:
        time.sleep(1)
        written = disk.counter("bytes_written")
        with flush(disk, 70) as culprit:
            while disk.counter("bytes_written") < written + (45 << 20) and culprit.poll() is None:
                time.sleep(0.01)
            disk.freeze(2.5)
    assert 1800 < blamed_ms(blame_of(trace.report, victim), cause="device") < 3200


def test_a_neighbour_that_delays_nobody_is_no_culprit():
    with SlowDisk(parallel=16, op_us=5000, flush_us=5000) as disk:
        fill(disk)
        with committing(disk) as victim, recording(disk.path) as trace:
            time.sleep(0.5)
            neighbour(disk, 3, "--bs=16k", "--iodepth=6")
    blame = blame_of(trace.report, victim)
    assert blamed_ms(blame, file="big") < 0.1 * blamed_ms(blame)


def test_a_disk_that_works_off_a_flush_from_before_the_trace_is_not_at_fault():
    with SlowDisk(mib_per_s=2000, cap_mib_per_s=16, refill_ms=500) as disk, committing(disk) as victim:
        written = disk.counter("bytes_written")
        with flush(disk, 64) as culprit:
            while disk.counter("bytes_written") < written + (4 << 20) and culprit.poll() is None:
                time.sleep(0.01)
            with recording(disk.path) as trace:
                culprit.wait()
    blame = blame_of(trace.report, victim)
    assert blamed_ms(blame) > 1000
    assert blamed_ms(blame, cause="device") < 0.3 * blamed_ms(blame)
