"""The wall clock is the whole machine's, so it is stepped in a guest."""

import re

import pytest
from accuracy.guests import kernel_path
from rig import BUILD, WBTRACE, report_of, run

KERNEL = kernel_path("6.12")
IN_GUEST = """
modprobe null_blk nr_devices=0
modprobe configfs; mount -t configfs none /sys/kernel/config
cd /sys/kernel/config/nullb && mkdir nullb0 && cd nullb0
echo 64 > size; echo 1 > memory_backed; echo 1 > power
mkfs.ext4 -q /dev/nullb0
mount /dev/nullb0 /mnt; cd /mnt
step() { sleep 1; date -s "@$(($(date +%s) + $1))" >/dev/null; sleep 1; }
work() {
    cut -d' ' -f1 /proc/uptime >"$OUT/uptimes"
    step -86400; dd if=/dev/zero of=between bs=8k count=1 conv=fsync status=none
    step 172800
    cut -d' ' -f1 /proc/uptime >>"$OUT/uptimes"; date +%s >"$OUT/end"
}
export -f step work
date +%s >"$OUT/start"
"$0" watch --exact --slower-than 1us --save-dir "$OUT" --threshold 1h -o "$OUT/watch.wbt" -- \
    "$0" record --slower-than 1us -o "$OUT/record.wbt" -- bash -ec work >"$OUT/summary" 2>"$OUT/progress"
"""


@pytest.mark.skipif(not KERNEL.exists(), reason="needs a guest kernel: run scripts/fetch-kernels")
def test_a_step_of_the_wall_clock_bends_no_time_and_is_reported(tmp_path):
    run(BUILD / "wbtrace-guest", "--kernel", KERNEL, "--out", tmp_path, "--", "bash", "-ec", IN_GUEST, WBTRACE)
    began, ended = map(float, (tmp_path / "uptimes").read_text().split())
    recorded, watched = report_of(tmp_path / "record.wbt"), report_of(tmp_path / "watch.wbt")
    assert ended - began <= recorded["run"]["duration_s"] < ended - began + 30
    for report in recorded, watched:
        assert (report["run"]["complete"], report["run"]["lost_events"]) == (True, 0)
        assert max(row["end_s"] - row["start_s"] for row in report["intervals"]) < 1.2
        (back_at, back), (forward_at, forward) = re.findall(r"at ([\d.]+) s the wall clock jumped (\w+)", str(report["warnings"]))
        assert (back, forward) == ("back", "forward")
        assert any(float(back_at) < stall["start_s"] < float(forward_at) for stall in report["stalls"] if stall["comm"] == "dd")
    assert "the wall clock jumped back" in " ".join((tmp_path / "summary").read_text().split())
    # record is dated by the clock at its start, and watch by the clock when it saves.
    assert recorded["run"]["start_unix_s"] == pytest.approx(int((tmp_path / "start").read_text()), abs=600)
    assert watched["run"]["start_unix_s"] == pytest.approx(int((tmp_path / "end").read_text()), abs=600)
