"""wbtrace ab on Debian's packaged kernels, which scripts/fetch-kernels unpacks."""

import json
import os
from pathlib import Path

import pytest
from rig import BUILD, run, wbtrace

KERNELS = Path(os.environ.get("WBTRACE_KERNELS", Path.home() / ".cache/wbtrace/kernels"))
OLD, NEW = KERNELS / "6.1", KERNELS / "6.12"

pytestmark = pytest.mark.skipif(not (OLD.exists() and NEW.exists()), reason="needs scripts/fetch-kernels")


@pytest.fixture
def freshly_unpacked(tmp_path_factory):
    """The old package as dpkg -x leaves it: without the index of its modules."""
    root = tmp_path_factory.mktemp("package")
    (root / "boot").symlink_to(OLD / "boot")
    modules = next(OLD.glob("lib/modules/*"))
    (links := root / modules.relative_to(OLD)).mkdir(parents=True)
    for name in "kernel", "modules.order", "modules.builtin":
        (links / name).symlink_to(modules / name)
    yield root
    assert len(list(links.iterdir())) == 3


def test_two_packaged_kernels_are_traced_and_compared(tmp_path, freshly_unpacked):
    done = wbtrace("ab", "--before-kernel", freshly_unpacked, "--after-kernel", NEW, "--preset", "rewrite",
                   "--rounds", 1, "--duration", "2s", "--warm-up", "0", "--fs", "xfs", "--mount-options", "noatime",
                   "--sysctl", "vm.dirty_ratio=33", "-o", tmp_path, "--format", "json")
    result = json.loads(done.stdout)
    assert result["verdict"] == "inconclusive"
    assert "KVM" in result["setup"] and "KVM" in done.stderr
    kernel = next(difference for difference in result["differences"] if difference["name"] == "kernel")
    assert kernel["before"][0].startswith("6.1.") and kernel["after"][0].startswith("6.12.")
    metrics = {metric["name"]: metric for metric in result["metrics"]}
    for name in "tps", "latency_p99", "call.sync_file_range":
        assert metrics[name]["before"] > 0 and metrics[name]["after"] > 0

    traced = json.loads(wbtrace("report", tmp_path / "after-01.wbt", "--format", "json").stdout)["run"]
    assert traced["settings"]["vm.dirty_ratio"] == "33"
    assert traced["file_systems"][0]["type"] == "xfs" and "noatime" in traced["file_systems"][0]["options"]


def test_a_panic_is_reported_with_its_console_and_the_finished_runs_are_kept(tmp_path):
    # The guest sees the host's files, and so whether the first round is over.
    crash_later = (f"if [ -e {tmp_path}/before-01.log -a -e {tmp_path}/after-01.log ]; "
                   "then echo c >/proc/sysrq-trigger; fi; echo tps = 100")
    done = wbtrace("ab", "--before-kernel", NEW, "--after-kernel", NEW, "--before-command", crash_later,
                   "--after-command", crash_later, "--no-trace", "-o", tmp_path, "--fail-on", "worse", status=125)
    assert "kernel panicked" in done.stderr and "sysrq triggered crash" in done.stderr
    assert "2 of 12 runs are kept" in done.stderr
    assert "Kernel panic" in next(tmp_path.glob("broken1-*-02.console")).read_text()


def test_a_hang_is_reported(tmp_path):
    done = wbtrace("ab", "--before-kernel", NEW, "--after-kernel", NEW, "--before-command", "sleep 600",
                   "--after-command", "sleep 600", "--no-trace", "--timeout", "3s", "-o", tmp_path, status=1)
    assert "the guest hung" in done.stderr and list(tmp_path.glob("broken1-*-01.console"))


def test_a_guest_has_a_slow_disk_no_network_and_cannot_write_to_the_host(tmp_path):
    out = tmp_path / "a, b's"
    script = """
        ls /sys/class/net
        touch escaped || touch "$OUT/kept"
        start=$(date +%s%N)
        dd if=/dev/zero of=/dev/vda bs=256k count=8 oflag=direct status=none
        echo $((($(date +%s%N) - start) / 1000000))
        exit 7"""
    done = run(BUILD / "wbtrace-guest", "--kernel", next(NEW.glob("boot/vmlinuz-*")), "--out", out,
               "--disk-rate", "1MiB", "--", "sh", "-c", script, cwd=tmp_path, status=7)
    *interfaces, write_ms = done.stdout.split()
    assert interfaces == ["lo"] and int(write_ms) > 1200
    assert "Read-only file system" in done.stderr and (out / "kept").exists()


def test_the_guests_of_a_twin_get_a_disk_of_the_traced_speed(tmp_path):
    fit = tmp_path / "stall.fit"
    fit.write_text("wbtrace-fit 1\nduration = 2s\nfinish = on\nrate = 50\nclients = 2\nwal-segment-size = 1MB\nmax-wal-size = 4MB\n"
                   "checkpoints = 1\nfirst-checkpoint = 1s\ncompletion-target = 0\ncheckpoint-files = 16MB\npacing = none\n"
                   "traced-disk-speed = 6MB\ntraced-fs = xfs\nend\n")
    wbtrace("ab", "--before-kernel", OLD, "--after-kernel", NEW, "--like", fit, "--rounds", 1, "--warm-up", 0, "-o", tmp_path / "ab")
    traced = json.loads(wbtrace("report", tmp_path / "ab/after-01.wbt", "--format", "json").stdout)
    assert traced["run"]["file_systems"][0]["type"] == "xfs"
    (checkpoint,) = traced["checkpoints"]
    assert checkpoint["bytes"] == 16 << 20 and checkpoint["total_s"] > 2
