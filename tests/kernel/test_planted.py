"""Every kind of stall once, and every stack once. scripts/accuracy runs the whole table."""

from dataclasses import replace

import pytest
from accuracy.plant import cells, plant, sample
from rig import blamed_ms, report_of

pytestmark = pytest.mark.root


@pytest.mark.parametrize("kind, stack", sample(cells(guest_only=False)))
def test_record_names_the_planted_cause(kind, stack):
    cell = plant(kind, stack)
    assert not cell.faults(), cell


def test_compressed_writeback_is_never_taken_for_direct_io(tmp_path):
    # What lies behind such a bio differs from run to run.
    for _ in range(3):
        cell = plant("background", "btrfs-compress", keep=tmp_path)
        assert not cell.faults(), cell
        assert blamed_ms(report_of(tmp_path / "background.btrfs-compress.wbt")["blame"], detail="direct_write") == 0


def test_a_btrfs_writer_that_finishes_anothers_flush_is_not_blamed_for_it():
    cell = plant("stable-page", "btrfs")
    # Such a writer waits where the flush does, so its kind of wait is left open.
    assert cell.share > 0.8 and not replace(cell, right=True).faults(), cell


@pytest.mark.parametrize("kind", ["background", "dirty-throttle", "sync_file_range", "syncfs", "cache-debt", "ordered-data",
                                  "direct-write", "frozen-device", "frozen-file-system", "inode-lock"])
def test_watch_names_it_too_without_hooking_calls(kind):
    cell = plant(kind, "ext4", "watch")
    assert not cell.faults(), cell
