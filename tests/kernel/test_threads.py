"""Threads on both sides of the blame, the chains behind a stall, and whose bytes a flush carries."""

import subprocess
import sys

import pytest
from rig import SlowDisk, blamed_ms, run, wait_until, wbtrace
from rig.recording import COMMITTER, record_script, recording

pytestmark = pytest.mark.root

# "commit" syncs its log under a lock until the end, and "compaction" flushes 30 MiB from 2 s on.
PROGRAM = """
import ctypes, fcntl, os, select, socket, sys, threading, time
lock, end = threading.Lock(), time.time() + 4.5
wal = os.open("wal", os.O_RDWR | os.O_CREAT)

def thread(name, work):
    threading.Thread(target=lambda: (name and ctypes.CDLL(None).prctl(15, name.encode()), work()), daemon=True).start()

def repeat(work):
    while time.time() < end:
        work()
        time.sleep(0.02)

def sync():
    began = time.time()
    os.pwrite(wal, bytes(8192), 0)
    os.fdatasync(wal)
    return time.time() - began > 0.5

def compact(after=2):
    time.sleep(after)
    table = os.open("table", os.O_RDWR | os.O_CREAT)
    os.write(table, bytes(30 << 20))
    os.fsync(table)
"""
SIBLINGS = "thread(sys.argv[1], lambda: repeat(sync)); thread(sys.argv[2], compact); time.sleep(4.6)"
QUEUES = """
file_locks = [os.open("wal", os.O_RDWR) for _ in range(2)]
pipes, (client, server), idle = [os.pipe() for _ in range(2)], socket.socketpair(), threading.Event()

def commit():
    with lock:
        fcntl.flock(file_locks[0], fcntl.LOCK_EX)
        stalled = sync()
        fcntl.flock(file_locks[0], fcntl.LOCK_UN)
    for _, writer in pipes:
        os.write(writer, b"x")
    server.send(b"x")
    if stalled:
        idle.set()

def take_lock():
    with lock:
        pass

def forever(work):
    while True:
        work()

thread("commit", lambda: repeat(commit))
thread("compaction", compact)
for _ in range(3):
    thread("mutex", lambda: repeat(take_lock))
thread("flock", lambda: repeat(lambda: (fcntl.flock(file_locks[1], fcntl.LOCK_EX), fcntl.flock(file_locks[1], fcntl.LOCK_UN))))
thread("pipe", lambda: forever(lambda: os.read(pipes[0][0], 1)))
thread("poll", lambda: forever(lambda: (select.select([pipes[1][0]], [], []), os.read(pipes[1][0], 1))))
thread("client", lambda: forever(lambda: client.recv(1)))
thread("idle", idle.wait)
thread("timer", lambda: forever(lambda: time.sleep(0.3)))
thread("timeout", lambda: forever(lambda: threading.Event().wait(0.3)))
time.sleep(4.6)
"""


@pytest.fixture
def disk():
    with SlowDisk(mib_per_s=25) as slow:
        run("xfs_io", "-f", slow.path / "wal", "-c", "pwrite -q 0 4m", "-c", "fsync")
        yield slow


def run_program(disk, *argv):
    run(sys.executable, "-c", PROGRAM + argv[0], *argv[1:], cwd=disk.path)


def worst(report):
    return max(report["incidents"], key=lambda incident: incident["worst_ms"])


@pytest.mark.parametrize("command", ["record", "watch"])
def test_queues_are_followed_and_those_who_were_idle_are_not(disk, command):
    with recording(disk.path, command=command) as trace:
        run_program(disk, QUEUES)
    incident = worst(trace.report)
    assert incident["culprits"][0].items() >= {"thread": "compaction", "own": True}.items()
    rows = [row for row in incident["held_up"] if row["thread"] != "compaction"]
    assert sorted(row["thread"] for row in rows) == ["commit", "flock", "mutex", "mutex", "mutex", "pipe", "poll"]
    (head,) = [row for row in rows if not row["inferred"]]
    for row in rows:
        assert row["ms"] == pytest.approx(head["ms"], rel=0.15)
        assert row is head or (row["behind"]["tid"], row["behind"]["call"]) == (head["tid"], "fdatasync")


@pytest.mark.parametrize("names", [("commit", "compaction"), ("", "")])
def test_watch_keeps_a_stall_by_another_thread_as_an_incident(disk, tmp_path, names):
    done = wbtrace("watch", "--path", disk.path, "--save-dir", tmp_path, "--after", "1s", "--",
                   sys.executable, "-c", PROGRAM + SIBLINGS, *names, cwd=disk.path)
    (saved,) = tmp_path.glob("*.wbt")
    assert not saved.name.endswith("-own.wbt")
    assert "fdatasync(wal) took" in done.stderr and "(another of its threads)" in done.stderr


def test_threads_with_a_rhythm_are_held_up_by_a_flush_under_their_lock(disk):
    with recording(disk.path) as trace:
        run_program(disk, """
for _ in range(4): thread("reader", lambda: repeat(lambda: lock.acquire() and lock.release()))
time.sleep(2)
with lock: compact(0)
time.sleep(0.5)""")
    incident = worst(trace.report)
    assert incident["culprits"][0]["path"].endswith("/table")
    assert [row["thread"] for row in incident["held_up"] if row["ms"] > 1000] == ["reader"] * 4


def test_a_thread_that_waits_for_its_workers_flush_is_no_incident(disk):
    with recording(disk.path) as trace:
        run_program(disk, "done = threading.Event(); thread('export', lambda: (compact(), done.set(), time.sleep(1))); time.sleep(2); done.wait()")
    assert trace.report["stalled_ms"] > 1000 and trace.report["outcome"] == "healthy"


@pytest.mark.parametrize("command", ["record", "watch"])
def test_syncfs_names_who_dirtied_the_data(disk, command):
    with recording(disk.path, command=command) as trace:
        with subprocess.Popen([*COMMITTER.split(), "--runtime=4"], cwd=disk.path):
            wait_until(lambda: "progress: 2" in trace.stderr() or command == "watch")
            run("dd", "if=/dev/zero", "of=big", "bs=1M", "count=30", cwd=disk.path)
            run("sync", "-f", disk.path)
    part = worst(trace.report)["culprits"][0]
    assert (part["detail"], part["comm"], part["dirtied_by"]["comm"]) == ("syncfs", "sync", "dd")


@pytest.mark.parametrize("fs", ["ext4", "xfs", "btrfs"])
def test_an_unlink_names_its_file(fs):
    remove = "import os; os.unlink('old/a'); os.unlink(os.path.abspath('old/b')); os.unlink('c', dir_fd=os.open('old', 0))"
    with SlowDisk(fs, op_us=2000) as slow:
        report = record_script(slow.path, f"""mkdir old; touch old/a old/b old/c; sync -f .
            fsfreeze -f .; (sleep 0.2; fsfreeze -u .) & rm old/a; wait; touch old/a
            for name in a b c; do xfs_io old/$name -c 'pwrite -q 0 4m' -c 'sync_range -w 0 0'; done
            {sys.executable} -c "{remove}" """, "--slower-than", "1ms")
    unlinked = {stall["path"] for stall in report["stalls"] if stall["call"] == "unlink"}
    assert f"{slow.path}/old/a" in unlinked and unlinked <= {f"{slow.path}/old/{name}" for name in "abc"}
    assert blamed_ms(report["blame"], detail="freeze") > 100
