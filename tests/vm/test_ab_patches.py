"""ab's presets and modelled disks in guests, and a guest as the other machine."""

import json
import os
import signal
from pathlib import Path

import pytest
from rig import BUILD, WBTRACE, wbtrace

KERNELS = Path(os.environ.get("WBTRACE_KERNELS", Path.home() / ".cache/wbtrace/kernels"))
OLD, NEW, NEWEST = KERNELS / "6.1", KERNELS / "6.12", KERNELS / "newest"

pytestmark = pytest.mark.skipif(not all(map(Path.exists, (OLD, NEW, NEWEST))), reason="needs scripts/fetch-kernels")


def ab(folder, *words):
    result = json.loads(wbtrace("ab", "-o", folder / "runs", "--format", "json", *words).stdout)
    differences = {each["name"]: (each["before"], each["after"]) for each in result["differences"]}
    return result, {metric["name"]: metric for metric in result["metrics"]}, differences


def test_a_reader_queues_behind_a_writer_unless_writeback_is_throttled(tmp_path):
    result, metrics, differences = ab(
        tmp_path, "--kernel", NEW, "--preset", "reader", "--rounds", 1, "--duration", "4s", "--warm-up", "4s",
        "--after-sysctl", "vm.dirty_ratio=10", "--setup", '[ $WBTRACE_SIDE = after ] || echo 0 >/sys/block/$WBTRACE_DISK/queue/wbt_lat_usec')
    read_ms, held = metrics["reader.read.latency_mean"], metrics["block.wbt_wait"]
    assert read_ms["before"] > 100 and read_ms["after"] < read_ms["before"] / 3
    assert held["before"] == 0 and held["after"] > 300
    assert metrics["disk.queue_depth"]["before"] == pytest.approx(32, rel=0.15)
    assert metrics["disk.written"]["before"] == pytest.approx(20, rel=0.2)
    assert metrics["pauses.per_s"]["after"] > 1 and metrics["cpu.flushers"]["after"] > 0 and "cpu.kswapd" in metrics
    assert differences["vm.dirty_ratio"] == (["20"], ["10"]) and differences["disk.vda.wbt_lat_usec"] == (["0"], ["2000"])
    assert not any("lacks" in warning for warning in result["warnings"])


def test_a_guest_is_made_as_asked_and_a_commands_settings_are_noticed(tmp_path):
    command = """
        [ $WBTRACE_SIDE = before ] || echo 7 >/proc/sys/vm/dirty_ratio
        cd "$WBTRACE_DIR" && dd if=/dev/zero of=f bs=4k count=1 conv=fsync && sleep 2
        echo 20 >/proc/sys/vm/dirty_ratio
        echo metric: block $(stat -f -c %S .)
        echo metric: depth $(cat /sys/block/nvme0n1/mq/0/nr_tags)
        echo metric: words $(grep -o -e both=1 -e late=1 /proc/cmdline | wc -l)"""
    _, metrics, differences = ab(tmp_path, "--kernel", NEW, "--command", command, "--rounds", 1, "--disk", "nvme", "--queue-depth", 8,
                                 "--flush-time", "100ms", "--mkfs-options", "-b 2048", "--kernel-args", "both=1", "--after-kernel-args", "late=1")
    assert [metrics["own." + name]["after_values"] for name in ("block", "depth", "words")] == [[2048], [8], [2]]
    assert metrics["own.words"]["before_values"] == [1] and metrics["sync_p50"]["after"] >= 100
    assert differences["vm.dirty_ratio"] == (["20"], ["7"])


def test_a_preset_says_when_its_code_is_absent(tmp_path):
    result, metrics, _ = ab(tmp_path, "--before-kernel", OLD, "--after-kernel", NEWEST, "--preset", "dontcache", "--rounds", 1,
                            "--duration", "2s", "--warm-up", 0, "--no-trace")
    (warning,) = result["warnings"]
    assert "before-01" in warning and "no RWF_DONTCACHE" in warning and metrics["writer.write.bandwidth"]["after"] > 0


def test_writers_get_cgroups_where_there_are_any(tmp_path):
    result, metrics, _ = ab(tmp_path, "--kernel", NEW, "--preset", "cgroups", "--rounds", 1, "--duration", "3s", "--warm-up", "5s",
                            "--before-kernel-args", "cgroup_disable=memory", "--no-trace", "--disk-speed", "60MiB", "--memory", "384MiB")
    assert result["warnings"] and all("before-01" in warning for warning in result["warnings"])
    assert any("no cgroups of their own" in warning for warning in result["warnings"])
    assert metrics["limited.write.bandwidth"]["after"] < metrics["free.write.bandwidth"]["after"]


# The guest has no network, so scripts and their results go through a shared folder, one for each boot.
AGENT = """\
mkfs.ext4 -q /dev/vda && mkdir /run/data && mount /dev/vda /run/data && touch "$OUT/up"
while sleep 0.2; do
    for script in "$OUT"/*.sh; do
        [ -f "$script" ] || continue
        sh <"$script" >"$script.out" 2>"$script.err"
        mv "$script" "$script.done"
    done
done
"""
BOOT = f"""\
[ ! -f pid ] || kill $(cat pid)
mkdir boot$$ && ln -sfn boot$$ machine
{BUILD / "wbtrace-guest"} --kernel "$1" --out "$PWD/boot$$" --disks 1 --cpus 1 --timeout 600 -- sh agent >/dev/null 2>&1 &
echo $! >pid
exit 255
"""
LOGIN = """\
[ -f machine/up ] || { echo 'no route to host' >&2; exit 255; }
cat >machine/$$ && mv machine/$$ machine/$$.sh
until [ -f machine/$$.sh.done ]; do kill -0 $(cat pid) || exit 255; sleep 0.1; done
cat machine/$$.sh.out; cat machine/$$.sh.err >&2
"""


def test_two_kernels_alternate_on_another_machine_and_a_crash_is_survived(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in dict(agent=AGENT, boot=BOOT, login=LOGIN).items():
        Path(name).write_text(text)
    Path("crash").touch()
    command = (f"[ $WBTRACE_SIDE = before -o ! -e {tmp_path}/crash ] || echo c >/proc/sysrq-trigger; "
               'dd if=/dev/zero of="$WBTRACE_DIR/f" bs=1M count=1 conv=fsync')
    words = ["--remote", "sh login", "--remote-wbtrace", WBTRACE, "--path", "/run/data", "--before-boot", f"sh boot {OLD}",
             "--after-boot", f"sh boot {NEW}", "--command", command, "--after-sysctl", "vm.dirty_ratio=33", "--rounds", 1]
    try:
        assert "the other machine went away" in wbtrace("ab", "-o", "runs", *words, status=1).stderr
        Path("crash").unlink()
        _, metrics, differences = ab(tmp_path, *words)
    finally:
        if Path("/proc", pid := Path("pid").read_text().strip()).exists():
            os.kill(int(pid), signal.SIGTERM)
    before, after = differences["kernel"]
    assert before[0].startswith("6.1.") and after[0].startswith("6.12.")
    assert differences["vm.dirty_ratio"] == (["20"], ["33"]) and metrics["call.fsync"]["after"] > 0
