"""Calls that are fast and wrong, each with a control that must raise no finding."""

import ctypes
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from rig import WBTRACE, SlowDisk, mounted, report_of, run
from rig.recording import record_script, recording

pytestmark = pytest.mark.root
RANGE_SYNCS = "for _ in {1..6}; do xfs_io -f data -c 'pwrite -q 0 1m' -c 'sync_range -w 0 0' -c fsync; done"


def kinds(report):
    return [finding["kind"] for finding in report["findings"]]


def sync_file_range(fd, flags):
    return ctypes.CDLL(None).sync_file_range(fd, ctypes.c_int64(0), ctypes.c_int64(0), flags)


@pytest.mark.parametrize("first_call, kind", [("fdatasync", "sync_failed"), ("sync_file_range", "error_consumed")])
def test_an_error_and_the_false_success_after_it(first_call, kind):
    with SlowDisk() as disk, open(disk.path / "table", "wb", buffering=0) as file:
        file.write(bytes(8192))
        os.fsync(file.fileno())
        with recording(disk.path) as trace:
            disk.set(failing=1)
            os.pwrite(file.fileno(), b"x" * 8192, 0)
            if first_call == "fdatasync":
                pytest.raises(OSError, os.fdatasync, file.fileno())
            else:
                assert sync_file_range(file.fileno(), 7) == -1
            disk.set(failing=0)
            os.fdatasync(file.fileno())
    assert kinds(trace.report) == [kind, "sync_after_failure"]
    assert trace.report["findings"][0]["path"] == str(disk.path / "table")
    assert trace.report["disks"][0]["errors"] == 1


def test_sync_file_range_starts_no_io_on_an_overlay():
    with SlowDisk() as disk:
        for name in ("lower", "upper", "work"):
            (disk.path / name).mkdir()
        with mounted("-t", "overlay", "-o", "lowerdir={0}/lower,upperdir={0}/upper,workdir={0}/work".format(disk.path), "overlay") as merged:
            (finding,) = record_script(merged, RANGE_SYNCS)["findings"]
        assert (finding["kind"], finding["count"], finding["path"]) == ("range_sync_no_io", 6, f"{disk.path}/upper/data")
        assert kinds(record_script(disk.path, RANGE_SYNCS)) == []


@pytest.mark.parametrize("fs", ["ext4", "xfs"])
def test_a_growing_log_needs_a_commit_for_each_sync(fs):
    with SlowDisk(fs) as disk:
        appends = "for n in {0..19}; do xfs_io -f log -c \"pwrite -q $((n * 8))k 8k\" -c fdatasync; done"
        assert kinds(record_script(disk.path, appends)) == ["growing_log"]
        assert kinds(record_script(disk.path, appends)) == []


@pytest.mark.parametrize("fs", ["ext4", "btrfs"])
def test_a_sync_that_sends_no_flush(fs):
    for options, expected in (("nobarrier", ["sync_without_flush"]), ("", [])):
        with SlowDisk(fs, options) as disk:
            assert kinds(record_script(disk.path, RANGE_SYNCS.replace("-c 'sync_range -w 0 0' ", ""))) == expected


def test_direct_writes_that_are_never_flushed():
    with SlowDisk(options="nobarrier") as disk:
        script = "for _ in {1..6}; do xfs_io -df data -c 'pwrite -q 0 8k' -c fdatasync; done"
        assert kinds(record_script(disk.path, script)) == ["sync_without_flush"]


def test_an_application_that_pauses_by_itself_is_not_the_kernels_fault(tmp_path):
    with SlowDisk() as disk:
        argv = [WBTRACE, "run", "--path", disk.path, "--duration", "7s", "--checkpoint-interval", "1h", "--data-size", "16MB",
                "-o", tmp_path / "t.wbt"]
        with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as driver:
            next(line for line in driver.stderr if line.startswith("progress: 2.0"))
            children = Path(f"/proc/{driver.pid}/task/{driver.pid}/children").read_text().split()
            (clients,) = [int(pid) for pid in children if Path(f"/proc/{pid}/comm").read_text() == "wbt-clients\n"]
            os.kill(clients, signal.SIGSTOP)
            # The control: a flush on the same disk, which the stopped clients do not wait for.
            run("xfs_io", "-f", disk.path / "control", "-c", "pwrite -q 0 60m", "-c", "fsync")
            time.sleep(1.5)
            os.kill(clients, signal.SIGCONT)
            driver.communicate()
    report = report_of(tmp_path / "t.wbt")
    paused = report["intervals"][3]
    assert (paused["tps"], paused["spike"], paused["culprit"]) == (0, True, None)
    assert "writeback is not the cause" in report["verdict"]
