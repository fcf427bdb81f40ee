"""What is mounted beneath --path is traced too, or named as a blind spot."""

import json
import signal
import subprocess
from contextlib import ExitStack

import pytest
from rig import BUILD, MemoryDisk, SlowDisk, blamed_ms, mounted, run, wait_until, wbtrace
from rig.disk import mounted_at
from rig.recording import COMMITTER, record_script, recording

pytestmark = pytest.mark.root


@pytest.fixture
def outer():
    with MemoryDisk(size_mib=128) as disk:
        yield disk.path


def traced(report):
    return [system["path"] for system in report["run"]["file_systems"]]


def unseen(report):
    return " ".join(spot["meaning"] for spot in report["blind_spots"] if spot["kind"] == "mount_beneath")


def test_a_stall_on_a_mount_beneath_the_path_is_explained(outer):
    with SlowDisk(mib_per_s=40) as disk, mounted_at(outer / "wal", "--bind", disk.path):
        run("xfs_io", "-f", outer / "wal/wal", "-c", "pwrite -q 0 4m", "-c", "fsync")
        done = wbtrace("record", "--path", outer, "--", "bash", "-ec",
                       f"{COMMITTER} --runtime=2 & sleep 0.8; xfs_io -f big -c 'pwrite -q -b 1m 0 30m' -c fsync; wait",
                       cwd=outer / "wal")
        assert f"{outer}/wal: ext4" in done.stderr and f"disk {disk.name}:" in done.stderr
        assert " wal/big" in done.stdout, "files are still named from the path"
        report = record_script(outer, f"cd wal; {COMMITTER} --runtime=2 & sleep 0.8; "
                                      "xfs_io big -c 'pwrite -q -b 1m 0 30m' -c fsync; wait")
    stall = next(stall for stall in report["stalls"] if stall["comm"] == "fio")
    assert blamed_ms(stall["blame"], "wal/big", comm="xfs_io") > 0.75 * stall["duration_ms"]
    assert unseen(report) == ""


def test_a_mount_that_is_newer_than_the_trace_is_named(outer):
    with SlowDisk() as disk, ExitStack() as mounts, recording(outer) as trace:
        mounts.enter_context(mounted_at(outer / "late", "--bind", disk.path))
        mounts.enter_context(mounted_at(outer / "memory", "-t", "tmpfs", "tmpfs"))
    assert trace.report["outcome"] == "unknown"
    assert f"{outer}/late " in unseen(trace.report) and "memory" not in unseen(trace.report)


def test_a_hung_fuse_mount_is_named_and_never_waited_for(outer):
    with SlowDisk() as disk, mounted("-t", "tmpfs", "tmpfs") as elsewhere:
        # The slow disk's server can show its image as a file anywhere.
        image = outer / "served"
        image.touch()
        (elsewhere / "panel").write_bytes(disk.panel.read_bytes())
        with subprocess.Popen([BUILD / "slow-disk", image, elsewhere / "panel"]) as server:
            try:
                wait_until(lambda: image.stat().st_size)
                server.send_signal(signal.SIGSTOP)
                report = record_script(outer, "sleep 1", timeout=30)
            finally:
                server.kill()
                run("umount", "--lazy", "--no-canonicalize", image)
    assert traced(report) == [str(outer)]
    assert str(image) in unseen(report)
    assert report["outcome"] == "unknown"


def test_a_container_hosts_mounts_add_nothing(outer):
    with MemoryDisk(size_mib=128) as covered, ExitStack() as undo:
        undo.enter_context(mounted_at(outer / "covered/disk", "--bind", covered.path))
        undo.enter_context(mounted_at(outer / "covered", "-t", "tmpfs", "tmpfs"))
        undo.enter_context(mounted_at(outer / "proc", "-t", "proc", "proc"))
        for name in ("lower", "base"):
            (outer / name).mkdir()
        undo.enter_context(mounted_at(outer / "image", "-t", "overlay", "-o", f"lowerdir={outer}/lower:{outer}/base", "overlay"))
        for number in range(70):
            home = outer / str(number)
            for name in ("upper", "work"):
                (home / name).mkdir(parents=True)
            layers = f"lowerdir={outer}/lower,upperdir={home}/upper,workdir={home}/work"
            undo.enter_context(mounted_at(home / "root", "-t", "overlay", "-o", layers, "overlay"))
            undo.enter_context(mounted_at(home / "root/volume", "--bind", outer / "base"))
        report = record_script(outer, "true")
    assert traced(report) == [str(outer)]
    assert unseen(report) == ""


def test_mounts_past_the_limit_of_disks_are_named(outer):
    with mounted("-t", "tmpfs", "tmpfs") as images, ExitStack() as undo:
        for number in range(33):
            run("mkfs.ext4", "-q", images / str(number), "2M")
            undo.enter_context(mounted_at(outer / f"{number:02}", "-o", "loop", images / str(number)))
        report = record_script(outer, "true")
    assert traced(report) == [str(outer), *(f"{outer}/{number:02}" for number in range(31))]
    assert f"{outer}/31" in unseen(report) and f"{outer}/32" in unseen(report)


def test_the_root_can_be_traced(outer):
    report = record_script("/", "true")
    assert traced(report)[0] == "/" and str(outer) in traced(report)


def test_a_path_in_memory_stands_for_the_disks_beneath_it():
    with mounted("-t", "tmpfs", "tmpfs") as root, SlowDisk(flush_us=50_000) as disk:
        assert "no block device" in wbtrace("record", "--path", root, "--", "true", status=1).stderr
        with mounted_at(root / "data", "--bind", disk.path):
            report = record_script(root, "dd if=/dev/zero of=data/file count=1 conv=fsync")
    assert f"{root}/data/file" in {stall["path"] for stall in report["stalls"]}
    assert unseen(report) == ""


def test_commands_that_make_their_own_load_keep_to_the_path(outer):
    with MemoryDisk(size_mib=128) as inner, mounted_at(outer / "inner", "--bind", inner.path):
        bench = json.loads(wbtrace("syncbench", "--path", outer, "--duration", "20ms", "--repeats", 2, "--format", "json").stdout)
        driven = json.loads(wbtrace("run", "--path", outer, "--duration", "1s", "--data-size", "8MB", "--max-wal-size", "4MB",
                                    "--wal-segment-size", "2MB", "--format", "json").stdout)
    assert [system["path"] for system in bench["file_systems"]] == traced(driven) == [str(outer)]
