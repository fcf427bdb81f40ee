"""An operation that a disk does not support is no disk error."""

from contextlib import ExitStack

import pytest
from accuracy.stacks import Stage
from rig.recording import record_script

pytestmark = pytest.mark.root


@pytest.mark.parametrize("option, counted", [("", "discards"), ("--zeroout", "writes")])
def test_a_disk_may_decline_to_discard_or_to_write_zeroes(option, counted):
    with ExitStack() as undo:
        stage = Stage(undo, {"discard_us": 1}, "", "", stable_writes=False)
        used, spare = stage.partitions()
        path = stage.format(used, "ext4")
        # Only now, since the kernel stops asking a disk that has once declined.
        stage.devices[0].set(discard_us=0)
        (disk,) = record_script(path, f"blkdiscard {option} --length 64K {spare} || true")["disks"]
    assert disk[counted] > 0
    assert disk["errors"] == 0
