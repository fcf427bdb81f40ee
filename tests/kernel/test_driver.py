"""The load driver and the tuner on disks that are slow, frozen, full or failing."""

import json
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest
from contract import json_breaches, report_breaches
from rig import WBTRACE, SlowDisk, blamed_ms, run, wbtrace

pytestmark = pytest.mark.root

SMALL = "--format json --data-size 16MB --wal-segment-size 1MB --max-wal-size 4MB"
# About 16 MiB, which takes a second at 16 MiB/s.
ONE_CHECKPOINT = "--checkpoint-interval 3s --completion-target 0 --duration 5900ms"


def drive(disk, options):
    return json.loads(wbtrace("run", "--path", disk.path, *f"{SMALL} {options}".split()).stdout)


@contextmanager
def running(disk, options):
    command = [WBTRACE, "run", "--path", disk.path, "--no-trace", *f"{SMALL} {options}".split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as driver:
        try:
            next(line for line in driver.stderr if line.startswith("progress:"))
            yield driver
        finally:
            driver.kill()


def left_on(disk):
    return list(disk.path.glob("wbtrace-*"))


def test_the_checkpointer_is_blamed_and_a_window_cures_the_stall():
    with SlowDisk(mib_per_s=16) as disk:
        reports = {pacing: drive(disk, f"{ONE_CHECKPOINT} --pacing {pacing} --window 32kB")
                   for pacing in ("none", "postgres", "bounded")}
    for pacing, call in (("none", "fsync"), ("postgres", "sync_file_range")):
        stall = next(stall for stall in reports[pacing]["stalls"] if stall["comm"] == "wbt-clients")
        blamed = blamed_ms(stall["blame"], "data-000000", cause="app_flush", detail=call, comm="wbt-checkpoint")
        assert blamed > 0.7 * stall["duration_ms"]
    assert report_breaches(reports["none"]) == []
    none, bounded = reports["none"]["load"], reports["bounded"]["load"]
    assert bounded["checkpoints"][0]["bytes"] == pytest.approx(none["checkpoints"][0]["bytes"], rel=0.02)
    assert bounded["latency_ms"]["p99"] < none["latency_ms"]["p99"] / 4


def test_adaptive_says_when_the_disk_cannot_do_both():
    with SlowDisk(mib_per_s=8) as disk:
        report = drive(disk, "--no-trace --data-size 12MB --pacing adaptive --checkpoint-interval 1s --duration 3s")
    assert not report["load"]["adaptive"]["on_time"]
    assert any("could not both" in warning for warning in report["warnings"])


def test_transactions_due_during_a_freeze_count_from_their_schedule():
    with SlowDisk() as disk, running(disk, "--rate 200 --duration 5s") as driver:
        disk.freeze(2)
        latency = json.loads(driver.communicate()[0])["load"]["latency_ms"]
    assert latency["p99"] > 1500 and latency["mean"] > 250


def test_small_log_buffers_cost_a_flush_a_page_under_open_datasync():
    def flushes_per_transaction(options):
        before = disk.counter("flushes")
        load = drive(disk, f"--no-trace --preset bulk-load --checkpoint-interval 0 --duration 1s {options}")["load"]
        return (disk.counter("flushes") - before) / load["transactions"]

    with SlowDisk(mib_per_s=500) as disk:
        assert flushes_per_transaction("--wal-buffers 64kB --wal-sync-method open_datasync") > 100
        assert flushes_per_transaction("--wal-buffers 64kB --wal-sync-method fdatasync") < 10
        assert flushes_per_transaction("--wal-buffers 16MB --wal-sync-method open_datasync") < 10


def test_direct_io_leaves_nothing_in_the_page_cache():
    with SlowDisk(mib_per_s=500) as disk, running(disk, "--direct-io all --checkpoint-interval 300ms"):
        cached = run("fincore", "--noheadings", "--output", "PAGES", *disk.path.glob("*/*-000000")).stdout
    assert cached.split() == ["0", "0"]


def test_no_trace_needs_no_root():
    with SlowDisk(mib_per_s=500) as disk:
        program = shutil.copy(WBTRACE, disk.path)
        done = run(program, "run", "--no-trace", "--duration", "300ms", *SMALL.split(), cwd=disk.path, user="nobody")
    assert json.loads(done.stdout)["load"]["transactions"] > 0


def test_ctrl_c_does_not_wait_for_a_transaction_that_takes_minutes():
    options = "--duration 60s --wal-record-size 1GB --wal-buffers 64kB --wal-sync-method open_datasync"
    with SlowDisk() as disk, running(disk, options) as driver:
        driver.send_signal(signal.SIGINT)
        assert json.loads(driver.communicate(timeout=30)[0])["load"]["interrupted"]
        assert driver.returncode == 0 and not left_on(disk)


def test_an_io_error_stops_the_run():
    with SlowDisk() as disk, running(disk, "--duration 60s") as driver:
        disk.set(failing=1)
        result, messages = driver.communicate()
    assert driver.returncode == 1 and not result
    assert "wal-000000" in messages and "dmesg" in messages


def test_space_is_checked_first_and_running_out_later_stops_the_run():
    with SlowDisk(size_mib=128, mib_per_s=1000) as disk:
        for command in ("run", "tune --checkpoint-size 1GB"):
            assert "not enough free space" in wbtrace(*command.split(), "--path", disk.path, status=1).stderr
        with running(disk, "--duration 60s --data-layout new-files --checkpoint-interval 2s") as driver:
            run("dd", "if=/dev/zero", f"of={disk.path}/filler", "bs=64k", status=1)
            messages = driver.communicate()[1]
        assert driver.returncode == 1 and "No space left" in messages and not left_on(disk)


def test_tune_finds_that_a_small_window_beats_no_pacing():
    with SlowDisk(mib_per_s=30) as disk:
        result = json.loads(wbtrace("tune", "--path", disk.path, "--duration", "12s", "--format", "json").stdout)
        assert not left_on(disk)
    assert json_breaches("tune", [result], may_lack=("rare",)) == []
    trials = {trial["name"]: trial for trial in result["trials"]}
    assert trials["bounded 64kB"]["latency_ms"]["p50"] < trials["none"]["latency_ms"]["p50"] / 2
    assert {advice["system"] for advice in result["recommendations"]} >= {"postgresql.conf", "rocksdb"}
    assert all(advice["trial"] in trials for advice in result["recommendations"])
