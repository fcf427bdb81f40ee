"""Every kind of stall once, and every stack once. scripts/accuracy runs the whole table."""

import pytest
from accuracy.plant import cells, plant, sample

pytestmark = pytest.mark.root


@pytest.mark.parametrize("kind, stack", sample(cells(guest_only=False)))
def test_record_names_the_planted_cause(kind, stack):
    cell = plant(kind, stack)
    assert cell.right and not cell.control_ms, cell


def test_compressed_writeback_is_never_taken_for_direct_io():
    # What lies behind such a bio differs from run to run.
    for _ in range(3):
        cell = plant("background", "btrfs-compress")
        assert cell.right and "direct_write" not in cell.note, cell


def test_a_btrfs_writer_that_finishes_anothers_flush_is_not_blamed_for_it():
    cell = plant("stable-page", "btrfs")
    assert cell.share > 0.8 and not cell.control_ms, cell


@pytest.mark.parametrize("kind", ["background", "dirty-throttle", "sync_file_range", "syncfs", "cache-debt", "ordered-data",
                                  "direct-write", "frozen-device", "frozen-file-system", "inode-lock"])
def test_watch_names_it_too_without_hooking_calls(kind):
    cell = plant(kind, "ext4", "watch")
    assert cell.right and not cell.control_ms, cell
