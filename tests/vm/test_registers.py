"""A sleeper's stack can hold a device's address, and reading a register can upset the device."""

import pytest
from accuracy.guests import KERNELS, kernel_path
from rig import BUILD, WBTRACE, report_of, run

# A listing into a frozen file's memory holds a directory's lock. utimensat waits for that, with its times on the stack.
SLEEPERS = """
import ctypes, mmap, os, sys, time
libc = ctypes.CDLL(None)
def sleep_in(call, *arguments):
    pid = os.fork() or os._exit(call(*arguments))
    while ") D " not in open(f"/proc/{pid}/stat").read(): time.sleep(0.05)
memory = mmap.mmap(os.open("/mnt/file", os.O_RDWR), 4096)
os.system("fsfreeze -f /mnt")
sleep_in(libc.getdents64, os.open("/dev/shm/locked", os.O_RDONLY), ctypes.byref(ctypes.c_char.from_buffer(memory)), 4096)
for offset in range(0, 72, 8):
    sleep_in(libc.utimensat, -100, b"/dev/shm/locked", (ctypes.c_uint64 * 4)(int(sys.argv[1], 16) - offset, 0, 0, 0), 0)
os.system(sys.argv[2] + "; fsfreeze -u /mnt")
"""
IN_GUEST = """
modprobe -q loop || true
for place in /mnt /srv; do
    truncate -s 64M "/dev/shm$place"; mkfs.ext4 -q "/dev/shm$place"; mount "/dev/shm$place" $place
done
echo 1 >/proc/sys/kernel/kptr_restrict
timer=$(awk -F- '/hpet/ { print $1; exit }' /proc/vmallocinfo)
reads() { echo "perf stat -a -x, -o $OUT/$1 -e mem:$(printf %#x $((timer + $2)))/8:rw --"; }
clock=/sys/devices/system/clocksource/clocksource0/current_clocksource
$(reads of_clock 240) sh -c "echo hpet >$clock; echo tsc >$clock"
mkdir /dev/shm/locked; truncate -s 4k /mnt/file
/usr/bin/python3 -c "$1" "$(printf %x $((timer + 2048)))" "$(reads of_tracer 2048) $0 record --path /srv -o $OUT/trace.wbt -- true"
"""


@pytest.mark.skipif(not kernel_path(KERNELS[-1]).exists(), reason="needs scripts/fetch-kernels")
def test_no_word_on_a_stack_leads_it_to_a_devices_registers(tmp_path):
    run(BUILD / "wbtrace-guest", "--kernel", kernel_path(KERNELS[-1]), "--out", tmp_path, "--timeout", 120,
        "--", "bash", "-ec", IN_GUEST, WBTRACE, SLEEPERS)
    assert report_of(tmp_path / "trace.wbt")["run"]["complete"]
    of_clock, of_tracer = (int((tmp_path / name).read_text().split()[-1].split(",")[0]) for name in ("of_clock", "of_tracer"))
    assert (of_clock > 0, of_tracer) == (True, 0)
