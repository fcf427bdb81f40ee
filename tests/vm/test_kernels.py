"""The cases that need a guest, and one case of each cause, on Debian's kernels."""

import pytest
from accuracy.guests import EACH_CAUSE, KERNELS, kernel_path, plant_in_guest
from accuracy.plant import cells, sample
from rig import BUILD, WBTRACE, report_of, run

pytestmark = pytest.mark.skipif(not all(kernel_path(name).exists() for name in KERNELS), reason="needs scripts/fetch-kernels")

# Each stack is run on one kind of disk, to save time.
LEFT_OUT = ("dm-thin", "lvm-raid1", "raid0", "raid5-capped")
GUEST_ONLY = [(kind, stack) for kind, stack in sample(cells(guest_only=True)) if stack not in LEFT_OUT]


@pytest.mark.parametrize("turn, kernel", enumerate(KERNELS))
def test_the_blame_is_right(turn, kernel):
    # Emulation is slow, so the kernels share the cases that need a guest.
    chosen = EACH_CAUSE + GUEST_ONLY[turn::len(KERNELS)]
    # The emulator has real stalls of its own, which now and then outweigh the planted one.
    planted = plant_in_guest(kernel, chosen, tries=3)
    assert len(planted) == len(chosen)
    assert [(cell, cell.faults()) for cell in planted if cell.faults()] == []


@pytest.mark.parametrize("kernel", KERNELS)
def test_it_records_without_cap_sys_admin_where_file_systems_are_modules(kernel, tmp_path):
    script = """modprobe loop; truncate -s 64M /dev/shm/image; mkfs.ext4 -q /dev/shm/image; mount /dev/shm/image /mnt
        setpriv --bounding-set=-sys_admin "$0" record --path /mnt --slower-than 1us -o "$OUT/trace.wbt" -- \
            dd if=/dev/zero of=/mnt/file bs=8k count=1 conv=fsync"""
    run(BUILD / "wbtrace-guest", "--kernel", kernel_path(kernel), "--out", tmp_path, "--", "bash", "-ec", script, WBTRACE)
    assert ("dd", "fsync") in {(stall["comm"], stall["call"]) for stall in report_of(tmp_path / "trace.wbt")["stalls"]}


@pytest.mark.parametrize("kernel", KERNELS)
def test_watch_rests_and_wakes_for_a_stall(kernel, tmp_path):
    script = """modprobe loop; truncate -s 64M /dev/shm/image; mkfs.ext4 -q /dev/shm/image; mount /dev/shm/image /mnt
        WBTRACE_WITHOUT=spare_cpu "$0" watch --path /mnt --save-dir /dev/shm -o "$OUT/trace.wbt" -- sh -c '
            sleep 5; fsfreeze -f /mnt; dd if=/dev/zero of=/mnt/file count=1 & sleep 2; fsfreeze -u /mnt; wait'"""
    run(BUILD / "wbtrace-guest", "--kernel", kernel_path(kernel), "--out", tmp_path, "--", "bash", "-ec", script, WBTRACE)
    report = report_of(tmp_path / "trace.wbt")
    assert report["run"]["rested_s"] > 1
    assert (report["stalls"][0]["comm"], report["stalls"][0]["duration_ms"] > 1000) == ("dd", True)
