"""What watch takes for an incident, and how it tells of one."""

import json
import os
import shutil
import signal
import sys
import time
from contextlib import contextmanager

import pytest
from contract import json_breaches
from rig import WBTRACE, MemoryDisk, Postgres, SlowDisk, mounted, report_of, run, wait_until, wbtrace
from rig.left_on import left_on, metrics_of, running
from rig.postgres_versions import VERSIONS

pytestmark = pytest.mark.root
JSON_LINE = r"(?m)^\{.*\}$"


def committer(folder, *more):
    job = "--name=wal --thread --rw=write --bs=8k --size=256k --overwrite=1 --fdatasync=1 --time_based --runtime=120"
    return running("fio", *job.split(), f"--directory={folder}", *more)


@contextmanager
def committing(disk):
    with committer(disk.path, "--thinktime=5ms"):
        flushes = disk.counter("flushes")
        wait_until(lambda: disk.counter("flushes") > flushes + 50)
        yield


def small_flushes(disk, program="dd"):
    """Three seconds of work for a disk of 50 MiB/s, in steps of 80 ms."""
    run(program, "if=/dev/zero", f"of={disk.path}/bulk", "bs=4M", "count=38", "oflag=dsync")


def test_a_run_of_short_waits_is_saved_logged_paged_counted_and_listed(tmp_path):
    hostile = "$(touch x)'\x1b\n"
    (tmp_path / hostile).symlink_to(shutil.which("dd"))
    options = ["--after", "1s", "--threshold", "1s", "--listen", 0, "--on-incident", f"cd {tmp_path}; cat >page; echo paged"]
    with SlowDisk(mib_per_s=50) as disk, committing(disk), left_on(tmp_path, "--path", disk.path, *options) as watch:
        time.sleep(3)
        small_flushes(disk, tmp_path / hostile)
        line = watch.wait_for(JSON_LINE)
        watch.wait_for("paged")
        metrics = metrics_of(watch)
    assert watch.said(JSON_LINE) == [line] and (tmp_path / "page").read_text() == line + "\n"
    assert "\x1b" not in watch.log.read_text() and not (tmp_path / "x").exists()

    incident = json.loads(line)
    assert incident["worst_ms"] < 1000 <= incident["held_up_ms"]
    assert (incident["cause"], incident["culprits"][0]["comm"], incident["mount"]) == ("app_flush", hostile, str(disk.path))
    assert report_of(incident["trace"])["outcome"] == "stalled" and not incident["trace"].endswith("-own.wbt")
    labels = f'{{mount="{disk.path}",own="false",role="none"}}'
    assert metrics["incidents_total" + labels] == 1 and metrics["held_up_seconds_total" + labels] >= 1

    listed = json.loads(wbtrace("incidents", tmp_path, "--format", "json").stdout)
    assert [each["culprit"] for each in listed["incidents"]] == [incident["culprit"]]
    assert json_breaches("incidents", [listed | {"incidents": [incident]}], may_lack=("", "rare")) == []
    assert "\x1b" not in wbtrace("incidents", tmp_path).stdout


def test_a_command_that_hangs_is_killed_and_holds_nothing_up(tmp_path):
    options = ["--after", "1s", "--listen", 0, "--on-incident", "echo hanging; sleep 600", "--on-incident-timeout", "5s"]
    with SlowDisk() as disk, committing(disk), left_on(tmp_path, "--path", disk.path, *options) as watch:
        disk.freeze(1)
        watch.wait_for("hanging")
        assert watch.report()["run"]["lost_events"] == 0
        watch.wait_for("--on-incident failed: killed after 5 s")
        assert metrics_of(watch)["incident_command_failures_total"] == 1


def test_the_command_gets_none_of_a_services_capabilities():
    held = "-all,+bpf,+perfmon,+syslog,+dac_read_search"
    service = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", f"--inh-caps={held}", f"--ambient-caps={held}"]
    with SlowDisk() as disk, mounted("-t", "tmpfs", "tmpfs") as home, committing(disk):
        options = ["--path", disk.path, "--after", "1s", "--on-incident", "grep CapPrm /proc/self/status"]
        with left_on(home, *options, under=service, program=shutil.copy(WBTRACE, home)) as watch:
            disk.freeze(1)
            assert int(watch.wait_for(r"CapPrm:\s+(\w+)"), 16) == 0


def test_incidents_are_counted_across_recordings(tmp_path):
    with SlowDisk() as disk, SlowDisk() as later, committing(disk):
        point = disk.path / "later"
        point.mkdir()
        with left_on(tmp_path, "--path", disk.path, "--after", "1s", "--listen", 0) as watch:
            disk.freeze(1)
            watch.wait_for(JSON_LINE)
            run("mount", later.device, point)
            try:
                watch.wait_for("recording anew")
                disk.freeze(1)
                watch.wait_for(JSON_LINE, 2)
                metrics = metrics_of(watch)
            finally:
                run("umount", point)
    counts = [metrics[f'incidents_total{{mount="{mount}",own="false",role="none"}}'] for mount in (disk.path, point)]
    assert counts == [2, 0] and f'disk_flushes_total{{disk="{later.name}"}}' in metrics


@pytest.mark.parametrize("version", VERSIONS)
def test_a_checkpoint_that_holds_up_commits_is_no_routine_and_names_a_table_made_long_before(tmp_path, version):
    with SlowDisk(mib_per_s=200) as disk, Postgres(disk.path, version=version, checkpoint_flush_after=0) as server:
        run(*server.command("pgbench", "-i"))
        with left_on(tmp_path, "--path", server.data, "--after", "2s", "--history", "10s") as watch:
            server.sql("CREATE TABLE orders AS SELECT repeat('x', 1000) FROM generate_series(1, 50000)")
            with running(*server.command("pgbench", "-N", "-c", 4, "-R", 200, "-T", 120)):
                time.sleep(14)
                disk.set(bytes_per_s=40 << 20)
                told = len(watch.said(JSON_LINE))
                server.sql("CHECKPOINT")
                incident = json.loads(watch.wait_for(JSON_LINE, told + 1))
    assert not incident["trace"].endswith("-own.wbt")
    assert (incident["role"], incident["culprits"][0]["role"], incident["culprits"][0]["relation"]) == ("backend", "checkpointer", "orders")


@contextmanager
def stopped_disk(disk):
    os.kill(disk.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(disk.pid, signal.SIGCONT)


@contextmanager
def frozen_file_system(disk):
    run("fsfreeze", "--freeze", disk.path)
    try:
        yield
    finally:
        run("fsfreeze", "--unfreeze", disk.path)


@pytest.mark.parametrize("stuck, cause", [(stopped_disk, "device"), (frozen_file_system, "lock")])
def test_a_stall_under_way_at_the_start_is_an_incident_and_outgrows_the_history(tmp_path, stuck, cause):
    with SlowDisk() as disk, committing(disk), stuck(disk):
        time.sleep(0.5)
        with left_on(tmp_path, "--path", disk.path, "--after", "1s", "--history", "3s", "--listen", 0) as watch:
            incident = json.loads(watch.wait_for(JSON_LINE))
            wait_until(lambda: metrics_of(watch)["oldest_wait_seconds"] > 7)
            report, metrics = watch.report(), metrics_of(watch)
    assert (incident["cause"], incident["ongoing"], incident["held_up"][0]["comm"]) == (cause, True, "fio")
    assert len(watch.said(JSON_LINE)) == 1
    assert report["run"]["duration_s"] < 5 and report["stalls"][0]["duration_ms"] > 7000
    assert sum(value for name, value in metrics.items() if name.startswith("held_up")) > 4


BURSTS = """
import time
for _ in range(30):
    time.sleep(0.005)
    end = time.monotonic() + 0.08
    while time.monotonic() < end: pass
"""


def test_a_long_fsync_that_is_often_preempted_is_one_stall(tmp_path):
    cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    with SlowDisk(mib_per_s=400, op_us=1) as disk, left_on(tmp_path, "--path", disk.path, "--exact") as watch:
        # Scattered pages keep the call on its CPU for much of its time.
        with (disk.path / "bulk").open("wb") as bulk:
            for page in range(10_000):
                os.pwrite(bulk.fileno(), bytes(4096), 8192 * page)
        with running(*cpu, "chrt", "--fifo", 1, sys.executable, "-c", BURSTS):
            run(*cpu, "sync", disk.path / "bulk")
        time.sleep(2)
        report = watch.report()
    assert [stall["call"] for stall in report["stalls"] if stall["comm"] == "sync"] == ["fsync"]


def test_committers_that_saturate_a_healthy_disk_save_nothing(tmp_path):
    with MemoryDisk() as disk, committer(disk.path, "--numjobs=4"), left_on(tmp_path, "--path", disk.path) as watch:
        time.sleep(12)
    assert list(tmp_path.glob("*.wbt")) == [], watch.log.read_text()
