"""Prints the accuracy table. scripts/accuracy runs it."""

import argparse
import json
import os
import platform
import sys
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

from rig.arguments import made_directory

from .guests import EACH_CAUSE, KERNELS, plant_in_guest
from .plant import Cell, cells, plant, sample
from .stacks import IN_GUEST
from .table import markdown


def plant_here(kind: str, stack: str, command: str, keep: Path | None, tries: int) -> Cell:
    try:
        cell = plant(kind, stack, command, keep)
    except Exception as error:  # One broken case must not cost the rest of a long run.
        cell = Cell(kind, stack, note=f"failed: {str(error)[-300:]!r}")
    print(f"{'WRONG' if cell.faults() else 'right'} {kind}@{stack}: {cell.share:.0%} of {cell.ms:.0f} ms, "
          f"unexplained {cell.unexplained_ms:.0f}, control {cell.control_ms:.0f}, bystander {cell.bystander_ms:.0f}",
          *cell.faults(), cell.note, sep="; ", file=sys.stderr, flush=True)
    # No chance excuses blame on another disk's work.
    again = tries > 1 and cell.faults() and not cell.control_ms
    return plant_here(kind, stack, command, keep, tries - 1) if again else cell


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/accuracy", description="Plants stalls and prints how often the blame is right.")
    parser.add_argument("patterns", nargs="*", metavar="KIND@STACK",
                        help="with wildcards; default: all on the host, and in a guest those that need one and one of each cause")
    parser.add_argument("--kernel", action="append", help=f"host, 6.1, 6.12, newest or the path of a bzImage; default: host and {', '.join(KERNELS)}")
    parser.add_argument("--core", action="store_true", help="plant only one case of each cause, and fail if one misses")
    parser.add_argument("--command", choices=["record", "watch"], default="record")
    parser.add_argument("--tries", type=int, default=1, help="plant a case that misses up to this many times")
    parser.add_argument("--keep", type=made_directory, metavar="DIR", help="keep the traces here")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the cells here")
    args = parser.parse_args()
    if os.geteuid() != 0:
        parser.error("planting stalls needs root")

    def chosen(guest: bool) -> list[tuple[str, str]]:
        if args.core:
            return EACH_CAUSE
        if not args.patterns:
            return EACH_CAUSE + sample(cells(guest_only=True)) if guest else cells(guest_only=False)
        return [cell for cell in cells(None if guest else False)
                if any(fnmatch("@".join(cell), pattern) for pattern in args.patterns)]

    by_kernel = {}
    for kernel in args.kernel or ["host", *KERNELS]:
        if kernel == "host":
            by_kernel[".".join(platform.release().split(".")[:2])] = [
                plant_here(*cell, args.command, args.keep, args.tries) for cell in chosen(IN_GUEST)]
        else:
            by_kernel[kernel] = plant_in_guest(os.path.abspath(kernel) if "/" in kernel else kernel, chosen(True), args.command, args.keep, args.tries)
    if args.json:
        args.json.write_text(json.dumps({kernel: [asdict(cell) for cell in done] for kernel, done in by_kernel.items()}))
    if not IN_GUEST:
        print(markdown(by_kernel))
    return int(args.core and any(cell.faults() for done in by_kernel.values() for cell in done))


if __name__ == "__main__":
    sys.exit(main())
