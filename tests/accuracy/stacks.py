"""The storage stacks that stalls are planted on."""

import os
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Iterator

from rig import SlowDevice, mounted, run, wait_until
from rig.disk import formatted, loop_device

IN_GUEST = "WBTRACE_GUEST" in os.environ
# An emulated CPU cannot feed a faster disk. Every case is sized to keep the disk busy for a second.
MIB_PER_S = 12 if IN_GUEST else 80


@contextmanager
def set_for_now(file: Path, value: object) -> Iterator[None]:
    before = file.read_text()
    file.write_text(str(value))
    try:
        yield
    finally:
        file.write_text(before)


@dataclass
class Stage:
    """What a case runs on. Whatever is set up is undone by `undo`."""

    undo: ExitStack
    device_options: dict[str, Any]
    mount_options: str
    mkfs_options: str
    stable_writes: bool
    devices: list[SlowDevice] = field(default_factory=list)
    home: Path = Path()  # the victim's directory
    away: Path | None = None  # the culprit's, if it has another
    mount: Path | None = None  # of the file system that takes the culprit's writes, if `home` is not it

    def new_device(self, **options: Any) -> str:
        settings: dict[str, Any] = {"mib_per_s": MIB_PER_S, **self.device_options, **options}
        device = self.undo.enter_context(SlowDevice(**settings))
        self.devices.append(device)
        if self.stable_writes:
            self.undo.enter_context(set_for_now(Path("/sys/block", device.name, "queue/stable_writes"), 1))
        return device.device

    def format(self, device: str, fs: str, options: str = "", mkfs: str = "") -> Path:
        return self.undo.enter_context(
            formatted(device, fs, f"{options},{self.mount_options}", f"{mkfs} {self.mkfs_options}"))

    def partitions(self) -> tuple[str, str]:
        device = self.new_device()
        run("sfdisk", "--quiet", "--no-reread", "--no-tell-kernel", device, input=",900M\n,\n")
        run("partx", "--add", device)
        self.undo.callback(run, "partx", "--delete", device, status=None)
        wait_until(Path(f"{device}p2").exists)
        return f"{device}p1", f"{device}p2"

    def mapped(self, name: str, target: str) -> str:
        """`target` is a line of a device mapper table after the sector range, with {} for the device."""
        table = f"0 {1 << 21} {target.format(self.new_device())}"
        run("dmsetup", "create", "--noudevsync", name, "--table", table, env={**os.environ, "DM_DISABLE_UDEV": "1"})
        self.undo.callback(run, "dmsetup", "remove", "--noudevsync", "--retry", name)
        run("dmsetup", "mknodes")
        return f"/dev/mapper/{name}"


@dataclass(frozen=True)
class Stack:
    fs: str
    build: Callable[[Stage], None]
    guest_only: bool = False


def plain(fs: str, options: str = "", mkfs: str = "", **device: Any) -> Stack:
    def build(stage: Stage) -> None:
        stage.home = stage.format(stage.new_device(**device), fs, options, mkfs)

    return Stack(fs, build)


def partition(stage: Stage) -> None:
    stage.home = stage.format(stage.partitions()[1], "xfs")


def two_file_systems(stage: Stage) -> None:
    first, second = stage.partitions()
    stage.home = stage.format(first, "ext4")
    stage.away = stage.mount = stage.format(second, "xfs")


def overlay(stage: Stage) -> None:
    stage.mount = stage.format(stage.new_device(), "xfs")
    for name in ("lower", "upper", "work"):
        (stage.mount / name).mkdir()
    layers = f"lowerdir={stage.mount}/lower,upperdir={stage.mount}/upper,workdir={stage.mount}/work"
    stage.home = stage.undo.enter_context(mounted("-t", "overlay", "-o", layers, "overlay"))


def loop(stage: Stage) -> None:
    """The victim is on a loop device, and the culprit beside its backing file."""
    stage.away = stage.mount = stage.format(stage.new_device(), "ext4")
    run("fallocate", "--length", "300M", stage.away / "image")
    stage.home = stage.format(stage.undo.enter_context(loop_device(stage.away / "image")), "ext4")


def external_log(stage: Stage) -> None:
    data, log = stage.new_device(), stage.new_device(size_mib=128)
    stage.home = stage.format(data, "xfs", f"logdev={log}", f"-l logdev={log}")


def dm_linear(stage: Stage) -> None:
    stage.home = stage.format(stage.mapped("vg_shop-lv_ledger", "linear {} 2048"), "xfs")


def dm_crypt(stage: Stage) -> None:
    # The null cipher takes the same path through the workers, and spares an emulated CPU.
    stage.home = stage.format(stage.mapped("luks-payroll", "crypt cipher_null-ecb - 0 {} 0"), "ext4")


def raid1(stage: Stage) -> None:
    members = stage.new_device(), stage.new_device(mib_per_s=4 * MIB_PER_S)
    env = {**os.environ, "MDADM_NO_UDEV": "1"}
    run("mdadm", "--create", "/dev/md0", "--run", "--metadata=1.2", "--level=1", "--raid-devices=2", "--size=1G",
        "--assume-clean", "--bitmap=none", *members, env=env, stdin=subprocess.DEVNULL)
    stage.undo.callback(run, "mdadm", "--stop", "/dev/md0", env=env)
    stage.home = stage.format("/dev/md0", "ext4")


STACKS = {
    "ext4": plain("ext4"),
    "xfs": plain("xfs"),
    "btrfs": plain("btrfs"),
    "ext4-writeback": plain("ext4", "data=writeback"),
    "ext4-journal": plain("ext4", "data=journal", "-J size=400"),
    "ext4-fast-commit": plain("ext4", mkfs="-O fast_commit"),
    "btrfs-compress": plain("btrfs", "compress-force=lzo"),
    "partition": Stack("xfs", partition),
    "two-file-systems": Stack("xfs", two_file_systems),
    "overlay": Stack("xfs", overlay),
    "loop": Stack("ext4", loop),
    "external-log": Stack("xfs", external_log),
    "four-queues": plain("ext4", parallel=4, mib_per_s=MIB_PER_S / 4),
    "dm-linear": Stack("xfs", dm_linear, guest_only=True),
    "dm-crypt": Stack("ext4", dm_crypt, guest_only=True),
    "raid1": Stack("ext4", raid1, guest_only=True),
}
