"""A device with FUA needs no flush for a durable write. No loop device has FUA, so this needs a guest."""

import json
import os
from pathlib import Path

import pytest
from rig import BUILD, WBTRACE, run

KERNEL = Path(os.environ.get("WBTRACE_KERNELS", Path.home() / ".cache/wbtrace/kernels")) / "6.12"
IN_GUEST = """
modprobe null_blk nr_devices=0
modprobe configfs; mount -t configfs none /sys/kernel/config
cd /sys/kernel/config/nullb && mkdir nullb0 && cd nullb0
echo 256 > size; echo 1 > memory_backed; echo 64 > cache_size; echo 1 > power
mkfs.ext4 -q -E nodiscard,lazy_journal_init=1 /dev/nullb0
mount -o noinit_itable /dev/nullb0 /mnt
"$0" syncbench --path /mnt --duration 200ms --repeats 2 --format json > "$OUT/result.json"
"""


@pytest.mark.skipif(not KERNEL.exists(), reason="needs a guest kernel: run scripts/fetch-kernels")
def test_fua_writes_count_as_flushed(tmp_path):
    run(BUILD / "wbtrace-guest", "--kernel", KERNEL, "--out", tmp_path, "--", "sh", "-ec", IN_GUEST, WBTRACE)
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["disks"][0]["fua"]
    assert {row["durability"] for row in result["methods"]} == {"flushed"}
    rows = {row["id"]: row for row in result["methods"]}
    by_fua, by_flush = rows["open_datasync 1x8kB direct"], rows["fdatasync 1x8kB direct"]
    assert (by_fua["fua_writes_per_op"], by_fua["flushes_per_op"]) == pytest.approx((1, 0), abs=0.05)
    assert (by_flush["fua_writes_per_op"], by_flush["flushes_per_op"]) == pytest.approx((0, 1), abs=0.05)
