"""`record` as a user runs it, with the real programs on the slow disk."""

import json
import os
import pwd
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from contract import json_breaches, report_breaches
from rig import WBTRACE, MemoryDisk, Postgres, SlowDisk, blamed_ms, run, wbtrace
from rig.disk import mounted
from rig.recording import COMMITTER, CROWD, record_script, recording

pytestmark = pytest.mark.root
NOBODY = pwd.getpwnam("nobody")


@pytest.fixture(scope="module")
def disk():
    with SlowDisk() as slow:
        yield slow


@pytest.mark.parametrize("flush_after, call", [("0", "fsync"), ("256kB", "sync_file_range")])
def test_a_postgres_checkpoint_is_blamed_for_the_commits_that_it_stalls(flush_after, call):
    settings = dict(checkpoint_flush_after=flush_after, shared_buffers="256MB", max_wal_size="4GB", autovacuum="off",
                    bgwriter_lru_maxpages=0, wal_level="minimal", max_wal_senders=0)
    with SlowDisk(mib_per_s=1000) as slow, Postgres(slow.path, **settings) as server:
        run(*server.command("pgbench", "-i", "-q"))
        server.sql("CHECKPOINT")
        server.sql("CREATE TABLE bulk AS SELECT repeat('x', 1000) FROM generate_series(1, 1) LIMIT 0")
        server.sql("INSERT INTO bulk SELECT repeat('x', 1000) FROM generate_series(1, 60000)")
        checkpointer = int(server.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'"))
        slow.set(bytes_per_s=50 << 20)
        with recording(slow.path) as trace:
            with subprocess.Popen(server.command("pgbench", "-n", "-N", "-c", 4, "-T", 5), stdout=subprocess.DEVNULL):
                trace.wait_for("progress: 1.0")
                server.sql("CHECKPOINT")
    stalls = [stall for stall in trace.report["stalls"] if stall["duration_ms"] > 50 and stall["call"] == "fdatasync"
              and "/pg_wal/" in stall["path"] and stall["pid"] != checkpointer]
    stalled = sum(stall["duration_ms"] for stall in stalls)
    blamed = sum(blamed_ms(stall["blame"], cause="app_flush", detail=call, pid=checkpointer) for stall in stalls)
    print(f"{blamed / stalled:.1%} of {stalled:.0f} ms")
    assert stalled > 300
    assert blamed >= 0.7 * stalled


def test_a_spike_is_named_on_its_progress_line_while_it_lasts(disk):
    with recording(disk.path) as trace:
        with subprocess.Popen(["bash", "-c", f"{COMMITTER} --runtime=5"], cwd=disk.path):
            trace.wait_for("progress: 1.0")
            disk.freeze(2.5)
            while_frozen = trace.stderr()
    assert re.search(r"^progress: 3\.0 s, 0\.0 syncs/s, stalled for [\d.]+ s +<- \d+% device", while_frozen, re.M), while_frozen
    assert trace.report["outcome"] == "stalled" and "The device itself caused" in trace.report["verdict"]
    assert trace.report["intervals"][2]["spike"]


def test_request_counts_agree_with_the_kernel_and_with_biolatency():
    def statistics():
        fields = Path("/sys/block", memory.name, "stat").read_text().split()
        return int(fields[0]) + int(fields[4])

    with MemoryDisk() as memory:
        job = ["fio", "--name=c", f"--filename={memory.path}/f", "--size=64m", "--direct=1", "--output=/dev/null"]
        run(*job, "--rw=write", "--bs=1m", "--end_fsync=1")
        # biolatency's hooks may be classic tracepoints, which it finds through tracefs.
        peer_script = f"mount -t tracefs tracefs /sys/kernel/tracing; exec stdbuf -oL biolatency -d {memory.name}"
        with subprocess.Popen(["unshare", "--mount", "sh", "-c", peer_script], stdout=subprocess.PIPE, text=True) as peer:
            try:
                assert "Tracing" in peer.stdout.readline()
                with recording(memory.path) as trace:
                    before = statistics()
                    run(*job, "--rw=randrw", "--bs=4k", "--ioengine=libaio", "--iodepth=4", "--io_size=160m")
                    by_kernel = statistics() - before
            finally:
                peer.send_signal(signal.SIGINT)
            by_peer = sum(int(count) for count in re.findall(r"-> \d+ +: (\d+)", peer.stdout.read()))
    ours = trace.report["disks"][0]["reads"] + trace.report["disks"][0]["writes"]
    print(ours, by_kernel, by_peer)
    assert ours > 30000
    assert ours == pytest.approx(by_kernel, rel=0.01)
    assert ours == pytest.approx(by_peer, rel=0.01)


@pytest.mark.parametrize("fs", ["ext4", "xfs", "btrfs"])
def test_flush_counts_agree_with_the_disks_own(fs):
    with SlowDisk(fs) as slow:
        run("sync", "-f", slow.path)
        with recording(slow.path) as trace:
            before = slow.counter("flushes")
            run("bash", "-c", f"{COMMITTER} --runtime=1", cwd=slow.path)
            flushes = slow.counter("flushes") - before
    assert trace.report["disks"][0]["flushes"] == flushes > 20


def test_a_flush_never_mixes_two_of_those_who_asked_for_it():
    asker = """
import os, sys, time
name = sys.argv[1]
with open("/proc/self/comm", "w") as comm: comm.write(name)
file, end = os.open(name, os.O_RDONLY), time.monotonic() + 4
while time.monotonic() < end: os.fsync(file)"""
    names = [f"asker-{number}" for number in range(8)]
    with MemoryDisk() as memory:
        run("touch", *names, cwd=memory.path)
        run("sync", "-f", memory.path)
        report = record_script(memory.path, "".join(f"python3 -c '{asker}' {name} & " for name in names) + "wait")
    named = {(part["pid"], part["comm"], Path(part["path"]).name) for part in report["blame"] if part["cause"] == "app_flush"}
    assert report["disks"][0]["flushes"] > 1000
    assert sorted((comm, file) for _, comm, file in named) == [(name, name) for name in names]


def test_a_deleted_file_keeps_its_whole_path(disk):
    deep = "/".join(["d" * 200] * 8)
    report = record_script(disk.path, f"""
        mkdir -p {deep}; exec 3<>{deep}/gone
        dd if=/dev/zero bs=1M count=30 status=none >&3; rm -r {deep[:200]}
        python3 -c 'import os; os.fsync(3)'""")
    top = report["stalls"][0]["blame"][0]
    assert top["path"] == f"{disk.path}/{deep}/gone"


def test_a_renamed_file_gets_its_new_name(disk):
    report = record_script(disk.path, "xfs_io -f old -c 'pwrite -q 0 4m' -c fsync; mv old new; xfs_io new -c 'pwrite -q 0 8m' -c fsync")
    stalls = sorted(report["stalls"], key=lambda stall: stall["start_s"])
    assert [Path(stall["path"]).name for stall in stalls if stall["call"] == "fsync"] == ["old", "new"]


def test_stacks_name_the_function_that_asked_for_the_flush(disk, tmp_path):
    source = """
        #include <fcntl.h>
        #include <unistd.h>
        char page[1 << 20];
        void save_everything(int fd) { fsync(fd); }
        void checkpoint(int fd) { save_everything(fd); }
        int main() { int fd = creat("saved", 0600); for (int i = 0; i < 40; i++) write(fd, page, sizeof page); checkpoint(fd); }"""
    run("cc", "-O0", "-w", "-x", "c", "-", "-o", tmp_path / "saver", input=source)
    report = record_script(disk.path, str(tmp_path / "saver"), "--stacks")
    frames = report["stalls"][0]["blame"][0]["user_stack"]
    assert "fsync" in frames[0]
    assert frames.index("checkpoint") < frames.index("main")
    assert report_breaches(report) == []


def test_victims_can_be_narrowed(disk):
    report = record_script(disk.path, f"{COMMITTER} --runtime=1 & xfs_io -f other -c 'pwrite -q 0 20m' -c fsync; wait", "--comm", "fio")
    assert {process["comm"] for process in report["processes"]} == {"fio"}


def test_a_missing_hook_narrows_the_answer_and_says_how():
    env = {**os.environ, "WBTRACE_WITHOUT": "writeback_dirty_folio,writeback_dirty_page"}
    with SlowDisk() as slow:
        slow.limit_dirty(16)
        report = record_script(slow.path, "xfs_io -f log -c 'pwrite -q 0 60m'", env=env)
    assert "who dirtied a file is unknown" in report["run"]["limitations"][0]
    assert (report["blame"][0]["cause"], report["blame"][0]["comm"]) == ("kernel_writeback", None)


def test_the_command_runs_as_the_caller_of_sudo_and_its_status_is_passed_on(disk):
    sudo = {**os.environ, "SUDO_UID": str(NOBODY.pw_uid), "SUDO_GID": str(NOBODY.pw_gid)}
    trace = disk.path / "mine.wbt"
    done = wbtrace("record", "--path", disk.path, "-o", trace, "--format", "json", "--", "sh", "-c", "id -un; exit 7", env=sudo, status=7)
    assert "\nnobody\n" in done.stderr
    assert "sh exited with status 7" in done.stderr and "it ran as nobody" in done.stderr
    assert json.loads(done.stdout)["run"]["complete"]
    assert (trace.stat().st_uid, trace.stat().st_mode & 0o777) == (NOBODY.pw_uid, 0o600)
    assert wbtrace("record", "--path", disk.path, "--user", "root", "--", "id", "-un", env=sudo).stdout.startswith("root\n")


def test_it_ends_at_its_duration_and_takes_the_command_along(disk):
    done = wbtrace("record", "--path", disk.path, "--duration", "1500ms", "--format", "json", "--", "sleep", "600")
    assert 1.5 <= json.loads(done.stdout)["run"]["duration_s"] < 60
    assert done.stderr.startswith(f"{disk.path}: ext4 (rw,noatime")


def test_it_overwrites_nothing_and_follows_no_symlink(disk, tmp_path):
    (tmp_path / "kept").write_text("precious")
    (tmp_path / "link").symlink_to(tmp_path / "target")
    for name in ("kept", "link"):
        done = wbtrace("record", "--path", disk.path, "-o", tmp_path / name, "--", "true", status=1)
        assert "already exists" in done.stderr
    assert (tmp_path / "kept").read_text() == "precious"
    (tmp_path / "folder").symlink_to(tmp_path)
    done = wbtrace("record", "--path", disk.path, "-o", tmp_path / "folder/target", "--", "true", status=1)
    assert "symbolic link" in done.stderr
    assert not (tmp_path / "target").exists()


def test_a_command_that_cannot_run_leaves_no_trace_behind(disk, tmp_path):
    done = wbtrace("record", "--path", disk.path, "-o", tmp_path / "t.wbt", "--", "no-such-program", status=1)
    assert "cannot run no-such-program" in done.stderr
    assert not (tmp_path / "t.wbt").exists()


def test_without_btf_it_says_so(disk):
    script = 'mount -t tmpfs tmpfs /sys/kernel/btf; exec "$0" record --path "$1" -- true'
    assert "CONFIG_DEBUG_INFO_BTF" in run("unshare", "--mount", "sh", "-c", script, WBTRACE, disk.path, status=1).stderr


def test_without_privileges_it_says_so(disk):
    done = run("setpriv", "--bounding-set=-all", "--inh-caps=-all", WBTRACE, "record", "--path", disk.path, "--", "true", status=1)
    assert done.stderr.splitlines() == ["wbtrace: tracing the kernel needs root privileges",
                                        "  try: run it with sudo, or give it CAP_BPF, CAP_PERFMON and CAP_SYSLOG"]


def test_doctor_finds_what_to_change():
    with SlowDisk(options="nobarrier") as slow:
        result = json.loads(wbtrace("doctor", "--path", slow.path, "--format", "json").stdout)
    assert result["can_record"]
    assert [check["finding"] for check in result["checks"] if "refused" in check["finding"]] == []
    assert json_breaches("doctor", [result], may_lack=("rare",)) == []
    (check,) = [check for check in result["checks"] if check["name"] == "file_system"]
    assert (check["status"], "remove nobarrier" in check["remedy"]) == ("warning", True)


@pytest.mark.parametrize("move", ["mv old/data old/kept", "mount --move old new"])
def test_a_path_is_the_files_name_at_the_time_of_the_io(move):
    with SlowDisk() as slow, mounted("-t", "tmpfs", "tmpfs") as top:
        (slow.path / "data/base").mkdir(parents=True)
        for name in "old", "new":
            (top / name).mkdir()
        run("mount", "--bind", slow.path, top / "old")
        run("umount", slow.path)
        slow.undo.callback(run, "umount", top / "old", top / "new", status=None)
        with recording(top / "old") as trace, (top / "old/data/base/table").open("wb", buffering=0) as table:
            for step in move, "true":
                table.write(bytes(5 << 20))
                os.fsync(table.fileno())
                run("sh", "-c", f"sleep 0.2; {step}; sleep 0.2", cwd=top)
    stalls = sorted((stall for stall in trace.report["stalls"] if stall["call"] == "fsync"), key=lambda stall: stall["start_s"])
    paths = [str(top / folder / "base/table") for folder in ("old/data", "old/kept" if move.startswith("mv") else "new/data")]
    assert [stall["path"] for stall in stalls] == paths
    assert [stall["blame"][0]["path"] for stall in stalls] == paths


@pytest.mark.parametrize("threads", [500, 5000])
def test_nothing_is_lost_when_a_crowd_commits_flat_out(threads):
    with MemoryDisk(256) as fast, recording(fast.path) as trace:
        run(sys.executable, "-c", CROWD, threads, cwd=fast.path)
    assert trace.report["run"]["losses"] == {}
    assert len(trace.report["processes"]) >= 100
    assert threads > 500 or trace.report["waited_by_cause"]["unexplained"] < trace.report["waited_ms"] / 10
