"""Waits that no hook sees begin: those from before the trace, asynchronous ones, and another namespace's."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from rig import WBTRACE, SlowDisk, blamed_ms, run, wbtrace
from rig.programs import report_of, wait_until
from rig.recording import recording

pytestmark = pytest.mark.root


def is_stuck(process):
    """In one uninterruptible sleep for 50 ms."""

    def state():
        return [line for line in Path(f"/proc/{process.pid}/status").read_text().splitlines() if line.startswith(("State", "voluntary"))]

    before = state()
    time.sleep(0.05)
    return "disk sleep" in before[0] and state() == before


@contextmanager
def blocked_by(block, release):
    """Gives a function that starts a command and returns once it is stuck."""
    processes = []

    def stick(*argv):
        processes.append(subprocess.Popen([str(word) for word in argv], stdout=subprocess.DEVNULL))
        wait_until(lambda: is_stuck(processes[-1]))
        return processes[-1].pid

    block()
    try:
        yield stick
    finally:
        release()
        for process in processes:
            process.wait()


def stopped(disk):
    return blocked_by(lambda: disk.server.send_signal(signal.SIGSTOP), lambda: disk.server.send_signal(signal.SIGCONT))


def frozen(disk):
    return blocked_by(lambda: run("fsfreeze", "-f", disk.path), lambda: run("fsfreeze", "-u", disk.path))


def fill(path, mib=4):
    run("xfs_io", "-f", path, "-c", f"pwrite -q -b 1m 0 {mib}m", "-c", "fsync", "-c", "syncfs")
    return path


def record(disk, *options, **more):
    return json.loads(wbtrace("record", "--path", disk.path, "--format", "json", "--duration", "1500ms", *options, **more).stdout)


def longest_stall(report, pid):
    return max((stall for stall in report["stalls"] if stall["pid"] == pid), key=lambda stall: stall["duration_ms"])


def share(stall, **wanted):
    return blamed_ms(stall["blame"], **wanted) / stall["duration_ms"]


@pytest.mark.parametrize("fs", ["ext4", "xfs", "btrfs"])
def test_a_commit_that_is_already_stuck_on_its_disk_is_blamed_on_the_device(fs):
    with SlowDisk(fs) as disk:
        wal = fill(disk.path / "wal")
        with stopped(disk) as stick:
            pid = stick("xfs_io", wal, "-c", "pwrite -q 0 8k", "-c", "fdatasync")
            stall = longest_stall(record(disk), pid)
    assert (stall["call"], stall["path"]) == ("fdatasync", str(wal))
    assert 1400 < stall["duration_ms"] < 1800
    assert share(stall, cause="device") > 0.9


def test_a_disk_that_is_already_stuck_in_a_flush_is_seen():
    with SlowDisk() as disk:
        wal = fill(disk.path / "wal")
        with stopped(disk) as stick:
            pid = stick("xfs_io", wal, "-c", "fdatasync")
            stall = longest_stall(record(disk), pid)
    assert stall["waits"][0]["kind"] == "cache_flush"
    assert share(stall, cause="device") + share(stall, detail="before_trace") > 0.9


@pytest.mark.parametrize("fs", ["ext4", "xfs"])
def test_calls_with_and_without_a_descriptor_are_found_on_a_frozen_file_system_and_on_no_other(fs):
    with SlowDisk(fs) as disk, SlowDisk(fs) as other:
        with frozen(disk) as stick, frozen(other) as stick_elsewhere:
            opener, maker = stick("touch", disk.path / "new"), stick("mkdir", disk.path / "folder")
            stick_elsewhere("mkdir", other.path / "folder")
            report = record(disk)
    assert {(stall["pid"], stall["call"]) for stall in report["stalls"]} == {(opener, "open"), (maker, "mkdir")}
    assert all(share(stall, cause="lock", detail="freeze") > 0.9 for stall in report["stalls"])


def test_earlier_waits_for_the_journal_and_for_a_lock_are_followed_to_the_disk_when_they_end():
    with SlowDisk() as disk:
        table, log = fill(disk.path / "table"), fill(disk.path / "log")
        with stopped(disk) as stick:
            committer = stick("xfs_io", log, "-c", "truncate 8m", "-c", "fsync")
            stick("xfs_io", "-d", table, "-c", "pwrite -q 4m 64k")
            queued = stick("xfs_io", table, "-c", "pwrite -q 0 4k")
            with recording(disk.path) as trace:
                disk.freeze(1.5)
                time.sleep(0.5)
    for pid, kind in (committer, "journal_commit"), (queued, "inode_lock"):
        stall = longest_stall(trace.report, pid)
        assert stall["waits"][0]["kind"] == kind
        assert share(stall, cause="device") > 0.8


def test_a_disk_that_is_busy_with_earlier_work_is_not_at_fault():
    with SlowDisk() as disk:
        wal = fill(disk.path / "wal")
        disk.set(bytes_per_s=10 << 20)
        run("xfs_io", "-f", disk.path / "big", "-c", "pwrite -q -b 1m 0 50m", "-c", "sync_range -w 0 0")
        with subprocess.Popen(["xfs_io", wal, "-c", "pwrite -q 0 8k", "-c", "fdatasync"]) as committer:
            stall = longest_stall(record(disk), committer.pid)
            disk.set(bytes_per_s=1 << 30)
    assert stall["duration_ms"] > 1000
    assert share(stall, cause="device") < 0.05
    assert share(stall, cause="unexplained", detail="before_trace") > 0.8


def test_watch_finds_an_earlier_wait(tmp_path):
    with SlowDisk() as disk:
        wal = fill(disk.path / "wal")
        with stopped(disk) as stick:
            pid = stick("xfs_io", wal, "-c", "pwrite -q 0 8k", "-c", "fdatasync")
            wbtrace("watch", "--path", disk.path, "--save-dir", tmp_path, "--threshold", "500ms", "--duration", "2s")
    assert share(longest_stall(report_of(min(tmp_path.glob("*.wbt"))), pid), cause="device") > 0.9


def test_a_kernel_that_refuses_the_search_for_earlier_waits_is_still_traced():
    with SlowDisk() as disk:
        report = record(disk, "--", "xfs_io", "-f", disk.path / "big", "-c", "pwrite -q -b 1m 0 20m", "-c", "fsync",
                        env=os.environ | {"WBTRACE_WITHOUT": "queries"})
    assert "fsync" in {stall["call"] for stall in report["stalls"]}
    assert any("before the trace" in line for line in report["run"]["limitations"])
