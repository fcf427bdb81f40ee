"""The recorder when things around it go wrong."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from rig import BUILD, WBTRACE, MemoryDisk, SlowDevice, SlowDisk, blamed_ms, mounted, report_of, run, wait_until, wbtrace
from rig.disk import dirty_limit, formatted
from rig.recording import COMMITTER, record_script, recording

pytestmark = pytest.mark.root


@pytest.fixture
def disk():
    with SlowDisk() as slow:
        yield slow


def flush(path, mib=30):
    run("xfs_io", "-f", path, "-c", f"pwrite -q -b 1m 0 {mib}m", "-c", "fsync")


def programs_of(pid):
    texts = [info.read_text() for info in Path(f"/proc/{pid}/fdinfo").iterdir()]
    return {number for text in texts for number in re.findall(r"^prog_id:\s+(\d+)", text, re.M)}


def loaded_programs():
    bpftool = re.search(r"^BPFTOOL:FILEPATH=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]
    return set(re.findall(r"^(\d+):", run(bpftool, "prog", "show").stdout, re.M))


def test_sigkill_loses_at_most_the_last_second_and_leaves_no_program(disk):
    with recording(disk.path, status=-signal.SIGKILL) as trace:
        flush(disk.path / "before")
        trace.wait_for("progress: 2.0")
        programs = programs_of(trace.process.pid)
        assert programs <= loaded_programs()
        trace.process.kill()
        killed_at = time.time()
    summary = trace.report["run"]
    assert not summary["complete"]
    assert "incomplete" in trace.report["warnings"][0]
    assert killed_at - (summary["start_unix_s"] + summary["duration_s"]) < 1
    assert trace.report["stalls"][0]["path"] == str(disk.path / "before")
    assert len(programs) > 10
    wait_until(lambda: not programs & loaded_programs())


def test_ctrl_c_ends_it_cleanly(disk, tmp_path):
    argv = [WBTRACE, "record", "--path", disk.path, "-o", tmp_path / "t.wbt"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("progress"))
        process.send_signal(signal.SIGINT)
        assert "Healthy: " in process.communicate()[0]
    assert process.returncode == 0
    assert report_of(tmp_path / "t.wbt")["run"]["complete"]


def test_a_full_output_disk_ends_it_with_the_reason_and_a_readable_trace(disk):
    with mounted("-t", "tmpfs", "-o", "size=8k", "tmpfs") as small:
        done = wbtrace("record", "--path", disk.path, "-o", small / "t.wbt", "--", "sh", "-c", f"exec {COMMITTER} --runtime=100", cwd=disk.path, status=1)
        assert "No space left on device" in done.stderr
        assert done.stdout.lstrip().startswith(("Healthy: ", "Stalled: ", "Unknown: "))
        assert not report_of(small / "t.wbt")["run"]["complete"]


def test_an_output_disk_that_fails_is_reported(disk):
    with SlowDisk() as failing, recording(disk.path, trace=failing.path / "t.wbt", status=1) as trace:
        failing.set(failing=1)
    assert "cannot write" in trace.last_words


def test_it_keeps_recording_while_the_disk_that_holds_its_trace_is_frozen(disk):
    with recording(disk.path, trace=disk.path / "t.wbt") as trace:
        run("fsfreeze", "--freeze", disk.path)
        try:
            trace.wait_for("progress: 3.0")
        finally:
            run("fsfreeze", "--unfreeze", disk.path)
    assert (trace.report["run"]["complete"], trace.report["run"]["lost_events"]) == (True, 0)
    assert len(trace.report["intervals"]) >= 3


def test_the_traced_disk_can_be_unmounted_and_removed():
    device = SlowDevice().__enter__()
    file_system = formatted(device.device, "ext4")
    path = file_system.__enter__()
    with recording(path) as trace:
        flush(path / "data")
        file_system.__exit__(None, None, None)
        device.__exit__()
        assert not Path("/sys/block", device.name, "loop").exists()
        trace.wait_for("progress: 2.0")
    assert trace.report["run"]["complete"]
    assert trace.report["stalls"][0]["path"] == f"{path}/data"


def test_a_closed_pipe_does_not_cost_the_trace(disk, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    argv = [WBTRACE, "record", "--path", disk.path, "-o", tmp_path / "t.wbt", "--duration", "1500ms"]
    assert subprocess.run(argv, stdout=writer, stderr=writer).returncode == 1
    os.close(writer)
    assert report_of(tmp_path / "t.wbt")["run"]["complete"]


def test_a_reused_inode_has_its_own_name_and_writer(disk):
    report = record_script(disk.path, """
        dd if=/dev/zero of=first bs=1M count=10 conv=fsync status=none; stat -c %i first >/dev/shm/$$; rm first; sync -f .
        xfs_io -f second -c 'pwrite -q 0 20m' -c fsync; [[ $(stat -c %i second) == $(</dev/shm/$$) ]]; rm /dev/shm/$$""")
    tops = [stall["blame"][0] for stall in report["stalls"] if stall["call"] == "fsync"]
    assert [(top["comm"], Path(top["path"]).name) for top in tops] == [("xfs_io", "second"), ("dd", "first")]


# The second process is given the first one's pid, and waits for the kernel to write the first one's file.
SAME_PID = """if True:
    import ctypes, os, signal, sys, time
    def start(*argv, pid=0):
        wanted = ctypes.c_int(pid)
        clone_args = (ctypes.c_uint64 * 10)(0, 0, 0, 0, signal.SIGCHLD, 0, 0, 0, pid and ctypes.addressof(wanted), pid > 0)
        child = ctypes.CDLL(None).syscall(435, clone_args, 80) or os.execvp(argv[0], argv)
        assert child > 0 and os.waitpid(child, 0)[1] == 0
        return child
    first = start("xfs_io", "-f", "first", "-c", "pwrite -q -b 1m 0 60m")
    time.sleep(0.02)
    start("dd", "if=/dev/zero", "of=second", "bs=8k", "count=1", "conv=fsync", "status=none", pid=first)"""


def test_a_reused_pid_does_not_own_its_earlier_users_writes():
    with SlowDisk(mib_per_s=40) as slow, dirty_limit(slow.path, 72), recording(slow.path) as trace:
        run("/usr/bin/python3", "-c", SAME_PID, cwd=slow.path)
    (stall,) = [stall for stall in trace.report["stalls"] if (stall["comm"], stall["call"]) == ("dd", "fsync")]
    theirs = blamed_ms(stall["blame"], comm="xfs_io", pid=stall["pid"], file="first", own=False)
    assert theirs > 0.5 * stall["duration_ms"]


def test_ten_thousand_short_lived_processes():
    script = "for _ in range(10000): os.fork() and os.wait() or (os.pwrite(3, b'x', 0), os.fdatasync(3), os._exit(0))"
    with MemoryDisk() as memory:
        report = record_script(memory.path, f'/usr/bin/python3 -S -c "import os\n{script}" 3>log')
    assert report["run"]["lost_events"] == 0
    assert report["syncs"]["count"] == 10000
    assert len(report["processes"]) > 1000
    assert sum(process["waited_ms"] for process in report["processes"]) == pytest.approx(report["waited_ms"], rel=1e-3)
    assert report["processes"][0]["comm"] == "(others)"


def test_a_million_files():
    script = """if True:
        import os
        for directory in range(1000):
            os.mkdir(str(directory))
            for name in range(1000):
                fd = os.open(f'{directory}/{name}', os.O_CREAT | os.O_WRONLY)
                os.write(fd, b'x'); os.close(fd); os.unlink(f'{directory}/{name}')"""
    with MemoryDisk() as memory, recording(memory.path) as trace:
        run("/usr/bin/python3", "-c", script, cwd=memory.path)
        flush(memory.path / "last", 200)
    assert blamed_ms(trace.report["blame"], file="last", comm="xfs_io") > 0


def test_two_at_once_see_the_same(disk):
    with recording(disk.path) as first, recording(disk.path) as second:
        flush(disk.path / "data")
    tops = [trace.report["stalls"][0]["blame"][0] for trace in (first, second)]
    assert tops[0]["path"] == tops[1]["path"] == str(disk.path / "data")
    assert tops[0]["ms"] == pytest.approx(tops[1]["ms"], rel=0.05)


def test_a_ring_overflow_leaves_time_unexplained_and_blames_nobody_wrongly():
    with SlowDisk(mib_per_s=40) as slow, MemoryDisk() as memory, recording(slow.path, "--path", memory.path) as trace:
        flood = ["fio", "--name=flood", f"--filename={memory.path}/f", "--size=16m", "--direct=1", "--rw=randwrite",
                 "--io_size=1000m", "--norandommap", "--ioengine=libaio", "--iodepth=16", "--output=/dev/null"]
        trace.process.send_signal(signal.SIGSTOP)
        run(*flood)
        # The ring is full, so the first two thirds of this flush go unrecorded.
        with subprocess.Popen(["xfs_io", "-f", slow.path / "big", "-c", "pwrite -q -b 1m 0 120m", "-c", "fsync"]):
            wait_until(lambda: slow.counter("bytes_written") > 80 << 20)
            trace.process.send_signal(signal.SIGCONT)
    assert trace.report["run"]["losses"]["ring_full"] == trace.report["run"]["lost_events"] > 1000
    (stall,) = [stall for stall in trace.report["stalls"] if stall["comm"] == "xfs_io" and stall["call"] == "fsync"]
    lost = blamed_ms(stall["blame"], cause="unexplained", detail="lost_events")
    assert lost > 0.5 * stall["duration_ms"]
    assert blamed_ms(stall["blame"], comm="fio") == 0
    assert blamed_ms(stall["blame"], cause=("device", "cpu")) < 0.2 * stall["duration_ms"]
