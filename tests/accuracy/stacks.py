"""The storage stacks that stalls are planted on."""

import os
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Iterator

from rig import SlowDevice, mounted, run, wait_until
from rig.disk import formatted, loop_device

from .cases import ON_EVERY_STACK

IN_GUEST = "WBTRACE_GUEST" in os.environ
# An emulated CPU cannot feed a faster disk. Every case is sized to keep the disk busy for a second.
MIB_PER_S = 12 if IN_GUEST else 80
CAP_MIB_PER_S = 8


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
    capped_disks: list[str] = field(default_factory=list)  # to be used in place of slow ones
    devices: list[SlowDevice] = field(default_factory=list)
    disk_name: str = ""  # of the first
    home: Path = Path()  # the victim's directory
    away: Path | None = None  # the culprit's, if it has another
    mount: Path | None = None  # of the file system that takes the culprit's writes, if `home` is not it

    def new_device(self, **options: Any) -> str:
        if self.capped_disks:
            name = self.capped_disks.pop(0)
            self.disk_name = self.disk_name or name
            # An earlier case may have left an array's or a pool's superblock.
            run("xfs_io", "-d", f"/dev/{name}", "-c", "pwrite -q -S 0 -b 64k 0 64k", "-c", "pwrite -q -S 0 -b 64k 1m 64k")
            return f"/dev/{name}"
        settings: dict[str, Any] = {"mib_per_s": MIB_PER_S, **self.device_options, **options}
        device = self.undo.enter_context(SlowDevice(**settings))
        self.devices.append(device)
        self.disk_name = self.disk_name or device.name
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

    def mapped(self, name: str, target: str, mib: int = 1024) -> str:
        """`target` is a line of a device mapper table after the sector range."""
        table = f"0 {mib << 11} {target}"
        run("dmsetup", "create", "--noudevsync", name, "--table", table, env={**os.environ, "DM_DISABLE_UDEV": "1"})
        self.undo.callback(run, "dmsetup", "remove", "--noudevsync", "--retry", name)
        run("dmsetup", "mknodes")
        return f"/dev/mapper/{name}"

    def metadata_and_data(self, name: str, device: str) -> str:
        """Two volumes on one disk, as LVM lays out a pool or a mirror's leg."""
        metadata = self.mapped(f"{name}_meta", f"linear {device} 2048", mib=8)
        return f"{metadata} {self.mapped(f'{name}_data', f'linear {device} 32768')}"

    def array(self, level: int, *members: str) -> str:
        env = {**os.environ, "MDADM_NO_UDEV": "1"}
        redundant = ["--size=1G", "--assume-clean", "--bitmap=none"] if level else []
        run("mdadm", "--create", "/dev/md0", "--run", "--metadata=1.2", f"--level={level}", f"--raid-devices={len(members)}",
            *redundant, *members, env=env, stdin=subprocess.DEVNULL)
        self.undo.callback(run, "mdadm", "--stop", "/dev/md0", env=env)
        return "/dev/md0"


@dataclass(frozen=True)
class Stack:
    fs: str
    build: Callable[[Stage], None]
    guest_only: bool = False
    kinds: tuple[str, ...] = ON_EVERY_STACK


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
    stage.home = stage.format(stage.mapped("vg_shop-lv_ledger", f"linear {stage.new_device()} 2048"), "xfs")


def dm_crypt(stage: Stage) -> None:
    # The null cipher takes the same path through the workers, and spares an emulated CPU.
    stage.home = stage.format(stage.mapped("luks-payroll", f"crypt cipher_null-ecb - 0 {stage.new_device()} 0"), "ext4")


def dm_thin(stage: Stage) -> None:
    """As LVM makes it: chunks of 64 KiB, each zeroed when a part of it is first written."""
    pool = stage.mapped("pool", f"thin-pool {stage.metadata_and_data('pool', stage.new_device())} 128 0")
    run("dmsetup", "message", pool, 0, "create_thin 1")
    stage.home = stage.format(stage.mapped("thin", f"thin {pool} 1"), "ext4")


def lvm_raid1(stage: Stage) -> None:
    legs = [stage.metadata_and_data(f"leg{leg}", stage.new_device()) for leg in range(2)]
    stage.home = stage.format(stage.mapped("mirror", f"raid raid1 4 0 nosync region_size 4096 2 {' '.join(legs)}"), "ext4")


def raid0(stage: Stage) -> None:
    stage.home = stage.format(stage.array(0, *(stage.new_device(mib_per_s=MIB_PER_S / 2) for _ in range(2))), "ext4")


def raid1(stage: Stage) -> None:
    stage.home = stage.format(stage.array(1, stage.new_device(), stage.new_device(mib_per_s=4 * MIB_PER_S)), "ext4")


def raid5(stage: Stage) -> None:
    stage.home = stage.format(stage.array(5, *(stage.new_device(mib_per_s=MIB_PER_S / 2) for _ in range(3))), "ext4")


def nvme_multipath(stage: Stage) -> None:
    run("modprobe", "nvme")
    wait_until(Path("/dev/nvme0n1").exists)
    stage.disk_name = "nvme0c0n1"
    stage.home = stage.format("/dev/nvme0n1", "ext4")


def capped(build: Callable[[Stage], None]) -> Stack:
    """On the guest's own disks, which QEMU caps with a token bucket as a cloud does. Nothing in a guest can freeze them."""

    def build_capped(stage: Stage) -> None:
        stage.capped_disks = ["vda", "vdb", "vdc"]
        build(stage)

    return Stack("ext4", build_capped, guest_only=True, kinds=("fsync", "background", "direct-write"))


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
    "dm-thin": Stack("ext4", dm_thin, guest_only=True),
    "lvm-raid1": Stack("ext4", lvm_raid1, guest_only=True),
    "raid0": Stack("ext4", raid0, guest_only=True),
    "raid1": Stack("ext4", raid1, guest_only=True),
    "raid5": Stack("ext4", raid5, guest_only=True),
    "dm-thin-capped": capped(dm_thin),
    "lvm-raid1-capped": capped(lvm_raid1),
    "raid0-capped": capped(raid0),
    "raid5-capped": capped(raid5),
    "nvme-multipath-capped": capped(nvme_multipath),
}
