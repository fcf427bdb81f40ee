"""The cases that need a guest, and one case of each cause, on Debian's kernels."""

import pytest
from accuracy.guests import EACH_CAUSE, KERNELS, NEWEST, kernel_path, plant_in_guest, run_in_guest
from accuracy.plant import cells, sample
from rig import report_of

pytestmark = pytest.mark.skipif(not all(kernel_path(name).exists() for name in (*KERNELS, NEWEST)), reason="needs scripts/fetch-kernels")

# Each stack is run on one kind of disk, to save time.
LEFT_OUT = ("dm-thin", "lvm-raid1", "raid0", "raid5-capped")
GUEST_ONLY = [(kind, stack) for kind, stack in sample(cells(guest_only=True)) if stack not in LEFT_OUT]


@pytest.mark.parametrize("turn, kernel", enumerate((*KERNELS, NEWEST)))
def test_the_blame_is_right(turn, kernel):
    # Emulation is slow, so the kernels share the cases that need a guest.
    chosen = EACH_CAUSE + (GUEST_ONLY[turn::len(KERNELS)] if kernel != NEWEST else [])
    # The emulator has real stalls of its own, which now and then outweigh the planted one.
    planted = plant_in_guest(kernel, chosen, tries=3)
    assert len(planted) == len(chosen)
    assert [(cell, cell.faults()) for cell in planted if cell.faults()] == []


@pytest.mark.parametrize("kernel", KERNELS)
def test_it_records_without_cap_sys_admin_where_file_systems_are_modules(kernel, tmp_path):
    script = """setpriv --bounding-set=-sys_admin "$0" record --path /mnt --slower-than 1us -o "$OUT/trace.wbt" -- \
            dd if=/dev/zero of=/mnt/file bs=8k count=1 conv=fsync"""
    run_in_guest(kernel, tmp_path, script)
    assert ("dd", "fsync") in {(stall["comm"], stall["call"]) for stall in report_of(tmp_path / "trace.wbt")["stalls"]}


@pytest.mark.parametrize("kernel", KERNELS)
def test_watch_rests_and_wakes_for_a_stall(kernel, tmp_path):
    script = """WBTRACE_WITHOUT=spare_cpu "$0" watch --path /mnt --save-dir /dev/shm -o "$OUT/trace.wbt" -- sh -c '
            sleep 5; fsfreeze -f /mnt; dd if=/dev/zero of=/mnt/file count=1 & sleep 2; fsfreeze -u /mnt; wait'"""
    run_in_guest(kernel, tmp_path, script)
    report = report_of(tmp_path / "trace.wbt")
    assert report["run"]["rested_s"] > 1
    assert (report["stalls"][0]["comm"], report["stalls"][0]["duration_ms"] > 1000) == ("dd", True)


@pytest.mark.parametrize("kernel", KERNELS)
def test_an_idle_disk_is_healthy_and_a_call_by_path_that_meets_a_freeze_is_seen(kernel, tmp_path):
    run_in_guest(kernel, tmp_path, """
        "$0" record --path /mnt --duration 1s -o "$OUT/idle.wbt"
        "$0" record --path /mnt -o "$OUT/frozen.wbt" -- sh -c 'fsfreeze -f /mnt; mkdir /mnt/new & sleep 2; fsfreeze -u /mnt; wait'""")
    assert report_of(tmp_path / "idle.wbt")["outcome"] == "healthy"
    stall = report_of(tmp_path / "frozen.wbt")["stalls"][0]
    assert (stall["call"], stall["blame"][0]["detail"], stall["duration_ms"] > 1000) == ("mkdir", "freeze", True)


@pytest.mark.parametrize("kernel", (*KERNELS, NEWEST))
def test_no_program_is_refused(kernel, tmp_path):
    run_in_guest(kernel, tmp_path, 'cd "$OUT"; "$0" doctor --path /mnt')
    assert [file.read_text()[-2000:] for file in tmp_path.glob("wbtrace-bug-report-*")] == []
