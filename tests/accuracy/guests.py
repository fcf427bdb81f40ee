"""Plants cases under another kernel, in QEMU."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from rig import BUILD, ROOT, WBTRACE, run

from .plant import Cell
from .stacks import CAP_MIB_PER_S

# Names that scripts/fetch-kernels knows, or absolute paths of images.
KERNELS = tuple(os.environ.get("WBTRACE_GUEST_KERNELS", "6.1,6.12").split(","))
NEWEST = "newest"
EACH_CAUSE = [("background", "xfs"), ("sync_file_range", "btrfs"), ("ordered-data", "ext4"), ("direct-write", "xfs"),
              ("io-limit", "ext4"), ("frozen-device", "ext4"), ("frozen-file-system", "xfs"), ("cpu-starvation", "ext4")]


def kernel_path(name: str) -> Path:
    return Path(os.environ.get("WBTRACE_KERNELS", Path.home() / ".cache/wbtrace/kernels"), name)


def run_in_guest(kernel: str, out: Path, script: str, *options: object) -> str:
    """The script has wbtrace as $0, and a small ext4 at /mnt. Returns its output."""
    mount = "mkfs.ext4 -q /dev/vda 256M; mount /dev/vda /mnt\n"
    return run(BUILD / "wbtrace-guest", "--kernel", kernel_path(kernel), "--out", out, "--disks", 1, *options,
               "--", "bash", "-ec", mount + script, WBTRACE, cwd=ROOT / "tests").stdout


def plant_in_guest(kernel: str, chosen: list[tuple[str, str]], command: str = "record", keep: Path | None = None,
                   tries: int = 1) -> list[Cell]:
    script = 'modprobe -qa fuse loop dm-mod; exec /usr/bin/python3 -m accuracy --kernel host --json "$OUT/cells" --keep "$OUT" "$@"'
    with tempfile.TemporaryDirectory() as out:
        # Emulated CPUs that share a host core take turns of up to 100 ms, which would be real stalls of their own.
        subprocess.run(
            [BUILD / "wbtrace-guest", "--kernel", kernel_path(kernel), "--out", out, "--memory", "2048", "--cpus", "1",
             *["--disk-rate", f"{CAP_MIB_PER_S}MiB"] * 4, "--nvme", "4",
             "--timeout", str(120 + 90 * tries * len(chosen)), "--", "env", "WBTRACE_GUEST=1", f"WBTRACE={WBTRACE}",
             "sh", "-c", script, "sh", "--command", command, "--tries", str(tries), *("@".join(cell) for cell in chosen)],
            cwd=ROOT / "tests", check=True)
        for trace in Path(out).glob("*.wbt") if keep else []:
            shutil.copy(trace, Path(keep or "", f"{trace.stem}.{Path(kernel).name}.wbt"))
        (cells,) = json.loads(Path(out, "cells").read_text()).values()
        return [Cell(**cell) for cell in cells]
