"""Disks of known speed. They need root and change no machine-wide setting."""

import ctypes
import functools
import os
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Iterator, TypeVar

from .programs import BUILD, run, wait_until

MKFS = {
    "ext4": "mkfs.ext4 -qF -b 4096 -J size=32 -E nodiscard,lazy_itable_init=1,lazy_journal_init=1",
    "xfs": "mkfs.xfs -qfK",
    "btrfs": "mkfs.btrfs -qfK",
}
Self = TypeVar("Self", bound="Resource")


@functools.cache
def enter_private_mount_namespace() -> None:
    """So that no mount outlives this process, however it ends."""
    clone_newns = 0x20000
    if ctypes.CDLL(None, use_errno=True).unshare(clone_newns) != 0:
        raise OSError(ctypes.get_errno(), "cannot make a mount namespace")
    run("mount", "--make-rprivate", "/")


@contextmanager
def mounted(*arguments: object) -> Iterator[Path]:
    """Runs mount with these arguments on a new directory that everyone may write to."""
    enter_private_mount_namespace()
    point = Path(tempfile.mkdtemp(prefix="wbtrace-"))
    try:
        run("mount", *arguments, point)
        point.chmod(0o1777)
        yield point
    finally:
        if run("umount", point, status=None).returncode != 0:
            run("umount", "--lazy", point, status=None)
        point.rmdir()


@contextmanager
def mounted_at(point: Path, *arguments: object) -> Iterator[None]:
    point.mkdir(parents=True, exist_ok=True)
    run("mount", *arguments, point)
    try:
        yield
    finally:
        run("umount", "--lazy", "--no-canonicalize", point)


@contextmanager
def formatted(device: str, fs: str, options: str = "", mkfs: str = "") -> Iterator[Path]:
    run(*MKFS[fs].split(), *mkfs.split(), device)
    defaults = "noatime,noinit_itable" if fs == "ext4" else "noatime"
    with mounted("-t", fs, "-o", f"{defaults},{options}", device) as point:
        yield point


@contextmanager
def loop_device(image: Path, direct: bool = True) -> Iterator[str]:
    device = run("losetup", "--find", "--show", *(["--direct-io=on"] if direct else []), image).stdout.strip()
    try:
        yield device
    finally:
        run("losetup", "--detach", device, status=None)


@contextmanager
def dirty_limit(point: Path, mib: int) -> Iterator[None]:
    """Makes the kernel write back and throttle early on the file system mounted at `point`.

    Writeback is sure to begin at three quarters of the limit. Only some kernels begin at half of it."""
    source, fs = run("findmnt", "-nro", "SOURCE,FSTYPE", point).stdout.split()
    if fs == "btrfs":
        bdi = Path("/sys/fs/btrfs", run("blkid", "-p", "-s", "UUID", "-o", "value", source).stdout.strip(), "bdi")
    else:
        number = os.stat(source).st_rdev
        block = Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}").resolve()
        bdi = (block.parent if (block / "partition").exists() else block) / "bdi"
    (bdi / "max_bytes").write_text(str(mib << 20))
    (bdi / "strict_limit").write_text("1")
    try:
        yield
    finally:
        # A loop device keeps these for its next user.
        (bdi / "strict_limit").write_text("0")
        (bdi / "max_ratio").write_text("100")


class Resource:
    """A context manager whose `set_up` registers what to undo on `self.undo`."""

    def set_up(self) -> None:
        raise NotImplementedError

    def __enter__(self: Self) -> Self:
        with ExitStack() as self.undo:
            self.set_up()
            self.undo = self.undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.undo.close()


class SlowDevice(Resource):
    """A block device, `device`, that serves `parallel` requests at a time and counts its flushes.

    With `cached` a write completes at once and the next flush pays for it. `set` changes any of
    these while it runs, and `set(failing=1)` fails every write with EIO. `set(slowdown=20)` makes all
    work take 20 times as long.

    A cap on bytes or on requests makes it a cloud volume: reads and writes wait once the allowance is spent.
    That comes back evenly, or in a lump every `refill_ms`, and up to `burst_ms` worth of it can be saved.
    """

    PANEL = ("size bytes_per_s op_us flush_us discard_us cached parallel failing "
             "slowdown cap_bytes_per_s cap_requests_per_s burst_ms refill_ms bytes_written flushes").split()

    def __init__(self, size_mib: int = 2048, mib_per_s: float = 100, op_us: int = 50, flush_us: int = 1000,
                 discard_us: int = 0, cached: bool = False, parallel: int = 1, cap_mib_per_s: float = 0,
                 cap_requests_per_s: int = 0, burst_ms: int = 0, refill_ms: int = 0) -> None:
        self.settings = dict(size=size_mib << 20, bytes_per_s=int(mib_per_s * (1 << 20)), op_us=op_us,
                             flush_us=flush_us, discard_us=discard_us, cached=int(cached), parallel=parallel,
                             slowdown=1, cap_bytes_per_s=int(cap_mib_per_s * (1 << 20)),
                             cap_requests_per_s=cap_requests_per_s, burst_ms=burst_ms, refill_ms=refill_ms)

    def set_up(self) -> None:
        work = self.undo.enter_context(mounted("-t", "tmpfs", "tmpfs"))
        image, self.panel = work / "image", work / "panel"
        image.touch()
        self.panel.write_bytes(bytes(8 * len(self.PANEL)))
        self.set(**self.settings)
        self.server = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", BUILD / "slow-disk", image, self.panel],
                                       start_new_session=True)
        self.undo.callback(self.server.wait)
        self.undo.callback(self.server.kill)
        wait_until(lambda: image.stat().st_size)
        self.undo.callback(run, "umount", "--lazy", image)
        self.device = self.undo.enter_context(loop_device(image))
        # Hidden, or programs that look at every mount, as xfs_io does, would queue behind the disk's work.
        run("mount", "--bind", self.panel, image)
        self.undo.callback(run, "umount", "--lazy", image)
        self.name = Path(self.device).name
        self.pid = self.server.pid

    def __exit__(self, *_: object) -> None:
        self.server.send_signal(signal.SIGCONT)
        self.set(failing=0)
        super().__exit__()

    def set(self, **fields: int) -> None:
        with self.panel.open("r+b", buffering=0) as panel:
            for name, value in fields.items():
                os.pwrite(panel.fileno(), bytes(ctypes.c_uint64(value)), 8 * self.PANEL.index(name))

    def counter(self, name: str) -> int:
        """`flushes` or `bytes_written`."""
        return memoryview(self.panel.read_bytes()).cast("Q")[self.PANEL.index(name)]

    def freeze(self, seconds: float) -> None:
        self.server.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        self.server.send_signal(signal.SIGCONT)


class SlowDisk(SlowDevice):
    """A SlowDevice with a fresh file system mounted at `path`."""

    def __init__(self, fs: str = "ext4", options: str = "", mkfs: str = "", **device: Any) -> None:
        super().__init__(**device)
        self.fs, self.options, self.mkfs = fs, options, mkfs

    def set_up(self) -> None:
        super().set_up()
        self.path = self.undo.enter_context(formatted(self.device, self.fs, self.options, self.mkfs))

    def limit_dirty(self, mib: int) -> None:
        self.undo.enter_context(dirty_limit(self.path, mib))


class MemoryDisk(Resource):
    """ext4 at `path` on a loop device over a file in a tmpfs: as fast as a disk gets here."""

    def __init__(self, size_mib: int = 2048, mkfs: str = "") -> None:
        self.size_mib, self.mkfs = size_mib, mkfs

    def set_up(self) -> None:
        image = self.undo.enter_context(mounted("-t", "tmpfs", "tmpfs")) / "image"
        run("truncate", "-s", f"{self.size_mib}M", image)
        self.device = self.undo.enter_context(loop_device(image, direct=False))
        self.name = Path(self.device).name
        self.path = self.undo.enter_context(formatted(self.device, "ext4", mkfs=self.mkfs))
