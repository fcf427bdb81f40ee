"""Twins and estimates against real servers. scripts/twins has more disks, and repeats."""

import json

import pytest
from contract import report_breaches
from rig import SlowDisk, wbtrace
from twins.stage import is_alike, postgres, rocksdb

pytestmark = pytest.mark.root


def test_the_twin_of_a_checkpoint_stalls_alike_and_predicts_the_cure():
    trial = postgres("100 MiB/s")
    assert trial.reproduced and is_alike(*trial.recorded)
    # A paced checkpoint's worst commit depends on when in the second it starts.
    assert max(trial.what_if) < min(trial.recorded) / 1.5
    estimate, _ = trial.ranges["without_top_culprit"]
    assert estimate["high_ms"] < trial.recorded[0] / 4


def test_the_twin_of_a_memtable_flush_stalls_alike():
    trial = rocksdb("100 MiB/s")
    assert trial.reproduced and is_alike(*trial.recorded)


def test_a_twin_on_a_faster_disk_says_that_it_does_not_reproduce_the_stall(tmp_path):
    def drive(*options):
        return json.loads(wbtrace("run", "--path", disk.path, "--format", "json", *options).stdout)

    with SlowDisk(mib_per_s=1000) as disk:
        disk.set(bytes_per_s=25 << 20)
        original = drive("-o", tmp_path / "trace", *"--checkpoint-files 32MB --pacing none --checkpoint-interval 3s --completion-target 0.3 "
                         "--wal-segment-size 1MB --max-wal-size 8MB --duration 5900ms".split())
        disk.set(bytes_per_s=1000 << 20)
        twin = drive("--like", tmp_path / "trace")
    headroom = max(original["incidents"], key=lambda incident: incident["worst_ms"])["disk"]
    assert headroom["most_bytes_per_s"] == pytest.approx(25 << 20, rel=0.25) and headroom["faster_disk_helps"]
    assert 32 << 20 <= headroom["asked_bytes"] < 40 << 20
    assert twin["like"]["reproduced"] is False and "This disk showed" in twin["like"]["verdict"]
    assert report_breaches(twin) == []
