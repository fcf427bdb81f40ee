"""watch while it rests its costly hooks."""

import fcntl
import os
import subprocess
import time

import pytest
from accuracy.plant import plant
from rig import MemoryDisk, Postgres, SlowDisk, blamed_ms, report_of, run, wait_until, wbtrace
from rig.left_on import left_on, running, total_of
from rig.recording import COMMITTER

pytestmark = pytest.mark.root


@pytest.fixture
def always_rests(monkeypatch):
    monkeypatch.setenv("WBTRACE_WITHOUT", "spare_cpu")


def committers(disk, *more):
    return running("env", "-C", disk.path, *COMMITTER.split(), "--overwrite=1", "--runtime=200", *more)


def wait_for_rest(watch, seconds):
    wait_until(lambda: total_of(watch, "rested_seconds_total") > seconds, timeout=120)


def test_a_heavy_load_rests_it_and_its_metrics_stay_near_the_exact_ones(tmp_path):
    (tmp_path / "exact").mkdir()
    with MemoryDisk() as disk, left_on(tmp_path, "--path", disk.path, "--listen", 0) as watch:
        with left_on(tmp_path / "exact", "--path", disk.path, "--listen", 0, "--exact") as exact:
            with committers(disk, "--thinktime=0", "--numjobs=4"):
                wait_for_rest(watch, 12)
            time.sleep(2)
            assert total_of(exact, "rested_seconds_total") == 0
            for name, error in [("disk_flushes_total", 0.02), ("disk_bytes_total", 0.02),
                                ("call_duration_seconds_count", 0.6), ("wait_seconds_total", 0.6)]:
                assert total_of(watch, name) == pytest.approx(total_of(exact, name), rel=error, abs=200), name
            assert watch.report()["run"]["events"] < exact.report()["run"]["events"]


def test_a_stall_that_begins_at_rest_is_whole_and_has_a_twin(tmp_path, always_rests):
    with SlowDisk(mib_per_s=50) as disk, left_on(tmp_path, "--path", disk.path, "--listen", 0, "--after", "2s") as watch:
        with committers(disk):
            wait_for_rest(watch, 5)
            run("dd", "if=/dev/zero", f"of={disk.path}/bulk", "bs=1M", "count=100", "conv=fsync")
            trace = watch.wait_for(r"saved (\S+\.wbt)")
    report = report_of(trace)
    assert report["run"]["rested_s"] > 5
    stall = next(stall for stall in report["stalls"] if stall["comm"] == "fio")
    assert blamed_ms(stall["blame"], "bulk", cause="app_flush", comm="dd") > 0.9 * stall["duration_ms"] > 1500
    assert "100MB" in wbtrace("report", trace, "--format", "fit").stdout


def test_clients_that_queue_for_a_lock_end_a_rest(tmp_path, always_rests):
    with MemoryDisk() as disk, Postgres(disk.path) as server:
        run(*server.command("pgbench", "-i", "-q"))
        with left_on(tmp_path, "--path", server.data, "--listen", 0) as watch, running(*server.command("pgbench", "-n", "-c", 2, "-T", 200)):
            wait_for_rest(watch, 5)
            server.sql("BEGIN; LOCK pgbench_branches; SELECT pg_sleep(3); COMMIT")
            time.sleep(1)
            report = watch.report()
    queue = next(incident for incident in report["incidents"] if incident["storage"] is False)
    assert queue["worst_ms"] > 2900


@pytest.mark.parametrize("fs, engine", [("ext4", "psync"), ("ext4", "libaio"), ("btrfs", "libaio")])
def test_a_disk_that_hangs_at_rest_is_blamed_each_time(tmp_path, always_rests, fs, engine):
    with SlowDisk(fs) as disk, left_on(tmp_path, "--path", disk.path, "--listen", 0, "--threshold", "1min") as watch:
        with running("fio", "--name=w", f"--filename={disk.path}/f", "--size=8m", "--overwrite=1", "--direct=1", "--rw=randwrite",
                     f"--ioengine={engine}", "--iodepth=4", "--time_based", "--runtime=200", "--thread"):
            for _ in range(3):
                wait_for_rest(watch, total_of(watch, "rested_seconds_total") + 2)
                disk.freeze(1)
            time.sleep(1)
            report = watch.report()
    stalls = [stall for stall in report["stalls"] if stall["duration_ms"] > 800]
    assert len({round(stall["start_s"]) for stall in stalls}) >= 3
    assert all(blamed_ms(stall["blame"], cause="unexplained") < 0.2 * stall["duration_ms"] for stall in stalls), stalls


def test_a_loop_of_syncs_is_not_taken_for_one_long_call(tmp_path, always_rests):
    with SlowDisk() as disk, left_on(tmp_path, "--path", disk.path, "--listen", 0) as watch:
        with committers(disk, "--ioengine=libaio", "--direct=1", "--fsync=1", "--thinktime=0", "--thread"):
            time.sleep(3)
            before = total_of(watch, "rested_seconds_total")
            time.sleep(6)
            assert total_of(watch, "rested_seconds_total") - before > 1


def test_a_freezer_that_slept_as_the_rest_began_is_named(tmp_path, always_rests):
    fifreeze, fithaw = 0xC0045877, 0xC0045878
    with SlowDisk(flush_us=6000) as disk, left_on(tmp_path, "--path", disk.path, "--listen", 0, "--threshold", "1min") as watch:
        with (disk.path / "log").open("wb", buffering=0) as log:
            for _ in range(3):
                until = total_of(watch, "rested_seconds_total") + 2
                while total_of(watch, "rested_seconds_total") < until:
                    for _ in range(50):
                        log.write(bytes(4096))
                        os.fdatasync(log.fileno())
                fcntl.ioctl(log, fifreeze, 0)
                try:
                    time.sleep(0.2)
                    writer = subprocess.Popen(["dd", "if=/dev/zero", f"of={disk.path}/x", "count=1", "status=none"])
                    time.sleep(0.6)
                finally:
                    fcntl.ioctl(log, fithaw, 0)
                writer.wait()
        time.sleep(1)
        stalls = [stall for stall in watch.report()["stalls"] if stall["comm"] == "dd"]
    assert [stall["blame"][0]["pid"] for stall in stalls] == [os.getpid()] * 3


def test_a_long_call_of_short_sleeps_ends_a_rest(tmp_path, always_rests):
    with SlowDisk(mib_per_s=40) as disk:
        run("xfs_io", "-f", disk.path / "f", "-c", "pwrite -q -b 1m 0 64m", "-c", "fsync", "-c", "fadvise -d 0 64m")
        run("blockdev", "--setra", 32, disk.device)
        with left_on(tmp_path, "--path", disk.path, "--listen", 0, "--threshold", "1min") as watch:
            wait_for_rest(watch, 8)
            began = time.monotonic()
            run("dd", f"if={disk.path}/f", "of=/dev/null", "bs=64M")
            took_ms = 1000 * (time.monotonic() - began)
            time.sleep(1)
            report = watch.report()
    assert max(stall["duration_ms"] for stall in report["stalls"]) > 0.7 * took_ms


@pytest.mark.parametrize("kind", ["background", "dirty-throttle", "sync_file_range", "cache-debt", "journal-commit", "frozen-file-system", "unlink-large"])
def test_it_names_the_planted_cause_from_rest(kind, always_rests):
    cell = plant(kind, "ext4", "watch")
    assert not cell.faults(), cell
