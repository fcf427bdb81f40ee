"""Waits that no hook sees begin: those from before the trace, asynchronous ones, and another namespace's."""

import json
import os
import re
import shlex
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from accuracy.plant import limited_cgroup
from rig import WBTRACE, MemoryDisk, Postgres, SlowDisk, blamed_ms, run, wbtrace
from rig.programs import report_of, wait_until
from rig.recording import COMMITTER, Recording, recording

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
            linker, changer = stick("ln", "-s", "new", disk.path / "link"), stick("chmod", "777", disk.path)
            stick_elsewhere("mkdir", other.path / "folder")
            report = record(disk)
    assert {(stall["pid"], stall["call"]) for stall in report["stalls"]} == {
        (opener, "open"), (maker, "mkdir"), (linker, "other"), (changer, "other")}
    assert all(share(stall, cause="lock", detail="freeze") > 0.9 for stall in report["stalls"])


def test_a_trace_that_is_kept_on_the_frozen_file_system_does_not_wait_for_the_thaw(tmp_path):
    with SlowDisk() as disk:
        with frozen(disk) as stick:
            pid = stick("mkdir", disk.path / "folder")
            trace = Recording(tmp_path, disk.path, trace=disk.path / "frozen.wbt")
            trace.wait_for("progress: 1.0 s")
        assert trace.end() == 0
        assert share(longest_stall(report_of(trace.trace), pid), cause="lock", detail="freeze") > 0.9


def test_a_fault_that_waits_for_readahead_is_a_stall():
    with SlowDisk() as disk:
        table = fill(disk.path / "table")
        run("xfs_io", table, "-c", "fadvise -d 0 4m")
        with recording(disk.path) as trace:
            with stopped(disk) as stick:
                pid = stick("xfs_io", "-r", table, "-c", "mmap -r 0 4k", "-c", "fadvise -w 0 4k", "-c", "mread 0 1")
                time.sleep(1)
    stall = longest_stall(trace.report, pid)
    assert (stall["call"], stall["path"]) == ("page_fault", str(table))
    assert share(stall, cause="device") > 0.9


def test_a_stopped_disk_for_which_nobody_is_seen_to_wait_is_not_healthy():
    with SlowDisk() as disk:
        table = fill(disk.path / "table")
        run("xfs_io", table, "-c", "fadvise -d 0 4m")
        with stopped(disk):
            run("xfs_io", "-r", table, "-c", "fadvise -w 0 4k")
            report = record(disk)
    assert (report["outcome"], [spot["kind"] for spot in report["blind_spots"]]) == ("unknown", ["unseen_waiter"])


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


ASYNC = {
    "libaio": "--ioengine=libaio --direct=1 --rw=randwrite",
    "io_uring": "--ioengine=io_uring --direct=1 --rw=randread",
    "io_uring-worker": "--ioengine=io_uring --direct=1 --rw=randwrite --force_async=1",
    "io_uring-sqpoll": "--ioengine=io_uring --direct=1 --rw=randwrite --sqthread_poll=1",
    "io_uring-buffered": "--ioengine=io_uring --rw=randread",
}


@contextmanager
def async_victim(disk, options):
    """Gives its pid, once it is at work."""
    table = fill(disk.path / "table", 16)
    with subprocess.Popen(["fio", "--name=victim", "--thread", "--output=/dev/null", f"--filename={table}", "--size=16m",
                           "--iodepth=2", "--rate_iops=100", "--time_based", "--runtime=60", *options.split()]) as fio:
        try:
            served = requests_served(disk)
            wait_until(lambda: requests_served(disk) > served + 10)
            yield fio.pid
        finally:
            disk.server.send_signal(signal.SIGCONT)
            fio.terminate()


def requests_served(disk):
    counts = Path("/sys/block", disk.name, "stat").read_text().split()
    return int(counts[0]) + int(counts[4])


@pytest.mark.parametrize("kind, fs", [*((kind, "ext4") for kind in ASYNC), ("libaio", "xfs"), ("io_uring", "btrfs")])
def test_an_asynchronous_victim_is_timed_and_its_culprit_named(kind, fs):
    with SlowDisk(fs, mib_per_s=40) as disk, async_victim(disk, ASYNC[kind]) as pid, recording(disk.path) as trace:
        run("xfs_io", "-f", disk.path / "big", "-c", "pwrite -q -b 1m 0 30m", "-c", "sync_range -w 0 0", "-c", "sync_range -a 0 0")
        time.sleep(0.2)
    stall = longest_stall(trace.report, pid)
    assert (stall["call"], stall["path"]) == ("io_submit" if kind == "libaio" else "io_uring", str(disk.path / "table"))
    assert share(stall, comm="xfs_io", detail="sync_file_range") > 0.8
    # Writeback throttling, where it is on, lets reads in and so breaks the stall into several.
    assert sum(each["duration_ms"] for each in trace.report["stalls"] if each["pid"] == pid) > 300


def test_asynchronous_io_that_a_cgroups_limit_holds_back_is_a_blind_spot():
    with SlowDisk() as disk, limited_cgroup("io", disk.name) as group:
        with async_victim(disk, ASYNC["libaio"] + " --bs=512k") as pid:
            (group / "cgroup.procs").write_text(str(pid))
            report = record(disk)
    assert [spot["kind"] for spot in report["blind_spots"]] == ["async_io"]
    assert group.name in report["blind_spots"][0]["meaning"]
    assert report["outcome"] != "healthy"


def test_a_kernel_that_cannot_time_asynchronous_io_clears_nobody():
    with SlowDisk("btrfs") as disk:
        # Some kernels send a direct write through the page cache, within the call, if it needs a checksum.
        run("chattr", "+C", disk.path)
        with async_victim(disk, ASYNC["libaio"]):
            report = record(disk, env=os.environ | {"WBTRACE_WITHOUT": "iomap_iter"})
    assert [spot["kind"] for spot in report["blind_spots"]] == ["async_io", "kernel_feature"]
    assert "iomap_iter" in report["blind_spots"][1]["meaning"]
    assert report["outcome"] != "healthy"


@pytest.mark.parametrize("kind", ["libaio", "io_uring"])
def test_an_asynchronous_victim_that_is_already_stuck_is_found(kind):
    with SlowDisk() as disk, async_victim(disk, ASYNC[kind]) as pid:
        disk.server.send_signal(signal.SIGSTOP)
        time.sleep(0.2)
        stall = longest_stall(record(disk), pid)
    assert stall["duration_ms"] > 1400
    assert share(stall, cause="device") > 0.9


def test_an_asynchronous_request_that_never_leaves_the_scheduler_is_sighted():
    with SlowDisk() as disk:
        big, table = fill(disk.path / "big"), fill(disk.path / "table")
        scheduler = Path("/sys/block", disk.name, "queue/scheduler")
        disk.undo.callback(scheduler.write_text, re.search(r"\[(.*)]", scheduler.read_text())[1])
        scheduler.write_text("mq-deadline")
        fio = "fio --name=job --thread --output=/dev/null --ioengine=libaio --direct=1 --rw=randwrite --size=4m".split()
        with ExitStack() as later, recording(disk.path) as trace:
            disk.server.send_signal(signal.SIGSTOP)
            later.enter_context(subprocess.Popen([*fio, f"--filename={big}", "--iodepth=150", "--bs=4k", "--rw=write:4k"]))
            wait_until(lambda: Path("/sys/block", disk.name, "inflight").read_text().split()[1] == "128")
            victim = later.enter_context(subprocess.Popen([*fio, f"--filename={table}", "--number_ios=1"]))
            later.callback(disk.server.send_signal, signal.SIGCONT)
            time.sleep(1.5)
    stall = longest_stall(trace.report, victim.pid)
    assert stall["duration_ms"] > 500
    assert share(stall, cause="device") > 0.9


@pytest.mark.parametrize("option, call", [("--fsync=1", "fsync"), ("--sync=dsync", "write")])
def test_a_sync_that_a_worker_does_for_libaio_is_its_submitters_stall(option, call):
    with SlowDisk() as disk, async_victim(disk, f"{ASYNC['libaio']} {option}") as pid, recording(disk.path) as trace:
        disk.set(flush_us=300000)
        time.sleep(1)
        disk.set(flush_us=1000)
    stalls = [stall for stall in trace.report["stalls"] if stall["call"] == call and stall["duration_ms"] > 250]
    assert {(stall["pid"], stall["path"]) for stall in stalls} == {(pid, str(disk.path / "table"))}


IN_PID_NAMESPACE = "unshare --pid --fork --mount-proc --kill-child".split()


def test_in_a_pid_namespace_pids_are_its_own_and_select_the_victim():
    with SlowDisk(mib_per_s=40) as disk:
        script = f"""{COMMITTER} --runtime=3 & echo $! >victim
            {COMMITTER} --runtime=3 --filename=other &
            "{WBTRACE}" record --pid $(<victim) --stacks --format json -- sh -c \
                'sleep 0.5; echo $$ >culprit; exec xfs_io -f big -c "pwrite -q -b 1m 0 30m" -c fsync'"""
        report = json.loads(run(*IN_PID_NAMESPACE, "bash", "-ec", script, cwd=disk.path).stdout)
        victim, culprit = (int((disk.path / name).read_text()) for name in ("victim", "culprit"))
    assert [process["pid"] for process in report["processes"]] == [victim]
    stall = longest_stall(report, victim)
    assert share(stall, pid=culprit, comm="xfs_io") > 0.8
    assert "fsync" in stall["blame"][0]["user_stack"][0]


def test_from_a_pid_namespace_an_earlier_wait_outside_it_is_found_under_the_hosts_pid():
    with SlowDisk() as disk:
        wal = fill(disk.path / "wal")
        with stopped(disk) as stick:
            pid = stick("xfs_io", wal, "-c", "pwrite -q 0 8k", "-c", "fdatasync")
            done = run(*IN_PID_NAMESPACE, WBTRACE, "record", "--path", disk.path, "--format", "json", "--duration", "1500ms")
    assert share(longest_stall(json.loads(done.stdout), pid), cause="device") > 0.9


def test_in_a_pid_namespace_a_server_has_its_roles_and_probes(tmp_path):
    with MemoryDisk(512) as disk, Postgres(disk.path) as server:
        server.as_owner("pg_ctl", "stop", "--wait", "-D", server.data)
        server.undo.callback(server.as_owner, "pg_ctl", "start", "--wait", "-D", server.data, "-l", server.log)
        control = f"runuser -u postgres -- {server.bindir}/pg_ctl --silent --wait -D {server.data} -l {server.log}"
        psql = shlex.join(server.command("psql", "-XAtq"))
        script = f"""{control} start
            {psql} -c "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'"
            "{WBTRACE}" record --postgres {server.data} -o {tmp_path}/trace.wbt -- \\
                {psql} -c 'CREATE TABLE t AS SELECT generate_series(1, 10000)' -c CHECKPOINT >&2
            {control} stop"""
        checkpointer = int(run(*IN_PID_NAMESPACE, "bash", "-ec", script, cwd="/").stdout)
    report = report_of(tmp_path / "trace.wbt")
    assert (checkpointer, "checkpointer") in {(process["pid"], process["role"]) for process in report["processes"]}
    assert len(report["checkpoints"]) == 1
