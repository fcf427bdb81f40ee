"""QEMU's limiter makes a request wait for the bytes of those before it."""

import pytest
from accuracy.guests import kernel_path
from rig import BUILD, WBTRACE, blamed_ms, report_of, run

KERNEL = kernel_path("6.12")
IN_GUEST = """
mkfs.ext4 -qF -b 4096 -N 1000 -J size=4 -E nodiscard,lazy_itable_init=1,lazy_journal_init=1 /dev/vda
mount -o noinit_itable /dev/vda /mnt; cd /mnt
xfs_io -f wal -c 'pwrite -q 0 8k' -c fsync
"$0" record -o "$OUT/trace.wbt" -- sh -ec '
    while [ ! -e /run/done ]; do echo "pwrite -q 0 8k"; echo fdatasync; sleep 0.1; done | xfs_io wal &
    sleep 1.5; dd if=/dev/zero of=big bs=1M count=30 conv=fsync; touch /run/done; wait'
"""


@pytest.mark.skipif(not KERNEL.exists(), reason="needs a guest kernel: run scripts/fetch-kernels")
def test_a_neighbours_flush_is_charged_for_the_pauses(tmp_path):
    run(BUILD / "wbtrace-guest", "--kernel", KERNEL, "--out", tmp_path, "--disks", 1, "--disk-rate", "8MB",
        "--", "sh", "-ec", IN_GUEST, WBTRACE)
    report = report_of(tmp_path / "trace.wbt")
    assert report["disks"][0]["cap_bytes_per_s"] == pytest.approx(8 << 20, rel=0.15)
    (committer,) = (each for each in report["processes"] if each["comm"] == "xfs_io")
    blame = committer["blame"]
    assert blamed_ms(blame, comm="dd", file="big") > max(2000, 4 * blamed_ms(blame, cause="device"))
