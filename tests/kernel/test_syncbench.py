"""syncbench's counts and verdicts on disks whose behaviour is known."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from contract import json_breaches
from rig import DYNAMIC, WBTRACE, SlowDisk, mounted, run, wait_until, wbtrace

pytestmark = pytest.mark.root
FAST = {"mib_per_s": 2000, "op_us": 0, "flush_us": 500}


def bench(path, *words, duration="60ms", under=(), program=WBTRACE):
    command = ["syncbench", "--path", path, "--duration", duration, "--repeats", 2, "--format", "json", *words]
    return json.loads(run(*under, program, *command).stdout)


def by_id(result):
    return {row["id"]: row for row in result["methods"]}


def verdicts(result):
    return {row["durability"] for row in result["methods"] if not row["unavailable"]}


@contextmanager
def neighbour_syncing(disk):
    job = f"fio --name=neighbour --thread --directory={disk.path} --rw=write --size=1M --fsync=1 --time_based --runtime=120"
    with subprocess.Popen(job.split(), stdout=subprocess.DEVNULL) as process:
        try:
            flushes = disk.counter("flushes")
            wait_until(lambda: disk.counter("flushes") > flushes + 20)
            yield
        finally:
            process.kill()


@pytest.mark.parametrize("fs", ["ext4", "xfs", "btrfs"])
def test_flushes_agree_with_the_disks_own_counter(fs):
    with SlowDisk(fs, **FAST) as disk:
        before = disk.counter("flushes")
        result = bench(disk.path, duration="250ms")
        counted = disk.counter("flushes") - before
    traced = sum(row["flushes_per_op"] * row["ops"] for row in result["methods"])
    # The disk also counts the flushes of filling the file.
    assert traced == pytest.approx(counted, rel=0.02, abs=5)
    assert verdicts(result) == {"flushed"}
    assert all(row["device_bytes_per_op"] >= 8192 * row["writes_per_op"] for row in result["methods"])
    assert by_id(result)["fsync 1x8kB buffered"]["journal_commits_per_op"] > 0
    assert result["file_systems"][0]["recommendation"]["verified"]


def test_every_group_runs_and_shows_what_sets_it_apart():
    with SlowDisk(mib_per_s=2000, op_us=0, flush_us=5000) as disk:
        result = bench(disk.path, "--all", "--files", 2, "--sync-every", 10)
        assert [entry.name for entry in disk.path.iterdir()] == ["lost+found"]
    assert json_breaches("syncbench", [result], may_lack=("rare",)) == []
    rows = by_id(result)
    for row in rows.values():
        durable = row["name"] not in ("write", "sync_file_range")
        assert row["unavailable"] is None and row["durability"] == ("flushed" if durable else "not_flushed"), row

    def near(name, field, value):
        return rows[name][field] == pytest.approx(value, rel=0.3, abs=0.2)

    assert near("open_datasync 1x8kB direct", "journal_commits_per_op", 0)
    assert near("open_sync 1x8kB direct", "journal_commits_per_op", 1)
    assert near("open_datasync 2x8kB buffered", "flushes_per_op", 2)
    assert near("fdatasync 2x8kB buffered", "flushes_per_op", 1)
    assert near("fdatasync 1x8kB buffered fallocated", "journal_commits_per_op", 1)
    assert near("fdatasync 1x8kB buffered appended", "journal_commits_per_op", 1)
    assert near("fdatasync 1x512kB direct", "device_bytes_per_op", 512 << 10)
    assert near("fdatasync 10x8kB direct random in 2 files", "flushes_per_op", 2)
    assert near("io_uring_fdatasync 1x8kB buffered", "flushes_per_op", 1)
    assert near("sync_file_range 1x8kB buffered", "device_bytes_per_op", 8192)
    assert near("sync_file_range 1x8kB buffered", "flushes_per_op", 0)
    assert rows["fdatasync 1x8kB direct by 16 committers"]["flushes_per_op"] < 0.9
    assert [len(sweep["sizes"]) for sweep in result["file_systems"][0]["crossovers"]] == [7, 7]


@pytest.mark.parametrize("fs", ["ext4", "btrfs"])
def test_nobarrier_is_not_flushed(fs):
    with SlowDisk(fs, "nobarrier", **FAST) as disk:
        result = bench(disk.path, duration="20ms")
    assert len(result["methods"]) == 16
    for row in result["methods"]:
        assert (row["durability"], row["flushes_per_op"]) == ("not_flushed", 0)
        assert "nobarrier" in row["durability_reason"]
    assert result["file_systems"][0]["recommendation"]["setting"] is None


def test_a_volatile_overlay_is_not_flushed():
    with SlowDisk(**FAST) as disk:
        for name in ("lower", "upper", "work"):
            (disk.path / name).mkdir()
        options = f"lowerdir={disk.path}/lower,upperdir={disk.path}/upper,workdir={disk.path}/work,volatile"
        with mounted("-t", "overlay", "-o", options, "overlay") as overlay:
            result = bench(overlay, duration="20ms")
    assert verdicts(result) == {"not_flushed"}
    assert "volatile" in result["methods"][0]["durability_reason"]


def test_tmpfs_and_a_disk_side_by_side():
    with mounted("-t", "tmpfs", "tmpfs") as memory, SlowDisk(**FAST) as disk:
        text = wbtrace("syncbench", "--path", memory, "--path", disk.path, "-s", "30ms", "--repeats", 2).stdout
    side_by_side = [line.split() for line in text.partition("Side by side")[2].splitlines() if "buffered" in line]
    assert [(cells[3], cells[6]) for cells in side_by_side] == [("not_flushed", "flushed")] * 8
    assert "tmpfs keeps files in memory" in text and "power cut" in text


def test_a_disk_without_a_write_cache_is_unknown():
    with SlowDisk(**FAST) as disk:
        cache = Path(f"/sys/block/{disk.name}/queue/write_cache")
        cache.write_text("write through")
        try:
            result = bench(disk.path, duration="20ms")
        finally:
            cache.write_text("write back")
    assert verdicts(result) == {"unknown"}
    assert "declares no write cache" in result["methods"][0]["durability_reason"]


def test_syncs_that_do_nothing_are_never_flushed_even_beside_a_process_that_flushes():
    def eaten(disk):
        rows = bench(disk.path, under=["eatmydata"], program=DYNAMIC)["methods"]
        return {"methods": [row for row in rows if row["name"] in ("fsync", "fdatasync")]}

    with SlowDisk(**FAST) as disk:
        assert verdicts(eaten(disk)) == {"not_flushed"}
        with neighbour_syncing(disk):
            crowded = eaten(disk)
    assert "flushed" not in verdicts(crowded)
    assert sum(row["flushes_per_op"] * row["ops"] + row["other_flushes"] for row in crowded["methods"]) > 16


def test_refused_direct_io_is_not_available_with_the_reason():
    with SlowDisk(options="data=journal", **FAST) as disk:
        rows = by_id(bench(disk.path, duration="10ms"))
    assert rows["fsync 1x8kB direct"]["ops_per_s"] is None
    assert "O_DIRECT" in rows["fsync 1x8kB direct"]["unavailable"]
    assert rows["fsync 1x8kB buffered"]["ops_per_s"] > 0


def test_without_root_it_runs_and_says_unknown():
    with SlowDisk(**FAST) as disk:
        program = shutil.copy(WBTRACE, disk.path)
        done = run(program, "syncbench", "-s", "20ms", "--format", "json", cwd=disk.path, user=65534, group=65534)
    assert verdicts(json.loads(done.stdout)) == {"unknown"}
    assert "without a trace" in done.stderr


def test_under_checkpoint_slows_the_commits_and_cleans_up():
    with SlowDisk(mib_per_s=200) as disk:
        result = bench(disk.path, "--under-checkpoint", "--group", "descriptors", duration="400ms")
        assert os.listdir(disk.path) == ["lost+found"]
    assert result["under_checkpoint"]
    # A checkpoint is 64 MiB, which takes this disk 320 ms.
    assert max(row["latency_ms"]["max"] for row in result["methods"]) > 100


def test_a_failing_disk_is_an_error_and_no_rate():
    with SlowDisk(**FAST) as disk:
        command = [WBTRACE, "syncbench", "--path", disk.path]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            assert any("round 1" in line for line in process.stderr)
            disk.set(failing=1)
            output, errors = process.communicate(timeout=60)
    assert (process.returncode, output) == (1, "")
    assert "failed in" in errors


def test_a_nearly_full_disk_is_refused():
    with mounted("-t", "tmpfs", "-o", "size=20M", "tmpfs") as small:
        assert "not enough free space" in wbtrace("syncbench", "--path", small, status=1).stderr
