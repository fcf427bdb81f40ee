"""Devices whose bios take an unusual way, or become no requests at all."""

import json

import pytest
from accuracy.guests import kernel_path
from rig import BUILD, WBTRACE, blamed_ms, report_of, run

# It has no list of an NVMe namespace's paths, and its null_blk can still do without requests.
KERNEL = kernel_path("6.1")
IN_GUEST = """
modprobe -a nvme configfs; modprobe null_blk nr_devices=0
mount -t configfs none /sys/kernel/config
null_disk() {
    cd /sys/kernel/config/nullb; mkdir "$1"; cd "$1"; shift
    for setting in memory_backed=1 "$@" power=1; do echo "${setting#*=}" >"${setting%=*}"; done
    cd /
}
commit() {
    name=$1; set --
    for _ in 1 2 3 4 5 6 7 8; do set -- "$@" -c 'pwrite -q 0 64k' -c fdatasync; done
    "$0" record --path /mnt -o "$OUT/$name.wbt" -- xfs_io -f /mnt/wal "$@" >/dev/null
}
examine() {
    mkfs.ext4 -q -b 4096 -E nodiscard,lazy_journal_init=1 "$2" 32M
    mount -o noinit_itable "$2" /mnt
    xfs_io -f /mnt/wal -c 'pwrite -q 0 64k' -c fsync
    "$0" doctor --path /mnt --format json >"$OUT/$1.json"
    commit "$1"
}

null_disk nullb0 queue_mode=0 size=64 cache_size=16
examine bios /dev/nullb0
umount /mnt

examine nvme /dev/nvme0n1
mount -o remount,nobarrier /mnt
commit nobarrier
umount /mnt

null_disk nullb1 zoned=1 zone_size=16 size=1024
mkfs.btrfs -q -O zoned -d single -m single /dev/nullb1
mount /dev/nullb1 /mnt
"$0" record --path /mnt -o "$OUT/zoned.wbt" -- xfs_io -f /mnt/big -c 'pwrite -q -b 1m 0 4m' -c fsync >/dev/null
"""

pytestmark = pytest.mark.skipif(not KERNEL.exists(), reason="needs scripts/fetch-kernels")


def findings(report):
    return [finding["kind"] for finding in report["findings"]]


def warnings_of_requests(file):
    return [check["finding"] for check in json.loads(file.read_text())["checks"] if check["name"] == "requests"]


def check_without_requests(out):
    report = report_of(out / "bios.wbt")
    assert report["run"]["disks"][0]["write_cache"] and report["disks"][0]["writes"] == 0
    assert "sync_without_flush" not in findings(report)
    (spot,) = [spot for spot in report["blind_spots"] if spot["kind"] == "no_requests"]
    assert "/dev/nullb0" in spot["meaning"] and report["outcome"] == "unknown"
    (warning,) = warnings_of_requests(out / "bios.json")
    assert "/dev/nullb0" in warning


def check_nvme_multipath(out):
    report = report_of(out / "nvme.wbt")
    (disk,) = report["disks"]
    assert disk["name"] == "nvme0c0n1" and disk["flushes"] >= 8 and disk["written_bytes"] >= 8 << 16
    # The disk can be so quick that nobody sleeps, so its bytes are surer than the blame.
    assert sum(interval["disk_bytes"]["app_flush"] for interval in report["intervals"]) >= 8 << 16
    assert blamed_ms(report["blame"], detail="unknown_origin") == 0, "each flush has its asker"
    assert findings(report) == warnings_of_requests(out / "nvme.json") == []
    assert findings(report_of(out / "nobarrier.wbt")) == ["sync_without_flush"]


def check_zone_appends(out):
    report = report_of(out / "zoned.wbt")
    assert report["disks"][0]["written_bytes"] >= 4 << 20
    assert blamed_ms(report["blame"], "big", detail="fsync", comm="xfs_io") > 0


def test_each_is_traced_or_admitted(tmp_path):
    # One boot for all, since it takes longer than any of them.
    run(BUILD / "wbtrace-guest", "--kernel", KERNEL, "--out", tmp_path, "--nvme", 1, "--", "sh", "-ec", IN_GUEST, WBTRACE)
    check_without_requests(tmp_path)
    check_nvme_multipath(tmp_path)
    check_zone_appends(tmp_path)
