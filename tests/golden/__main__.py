"""scripts/golden runs this."""

import argparse
import os
import sys
from fnmatch import fnmatch

from . import COMMANDS, EXPECTED, NAMES, output, trace
from .record import record


def rewrite() -> None:
    for stale in [path for path in EXPECTED.iterdir() if path.name not in COMMANDS]:
        stale.unlink()
        print(f"removed {stale.name}")
    for file in COMMANDS:
        path, text = EXPECTED / file, output(file).encode()
        if not path.exists() or path.read_bytes() != text:
            path.write_bytes(text)
            print(f"rewrote {file}")


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/golden", description="Rewrites the expected reports of the golden traces. Review them with git diff.")
    parser.add_argument("--record", nargs="?", const="*", metavar="PATTERN",
                        help="first record the missing traces, or those of them that match; needs root")
    args = parser.parse_args()
    if args.record:
        if os.geteuid() != 0:
            parser.error("recording needs root")
        record([name for name in NAMES if fnmatch(name, args.record)])
    if missing := [name for name in NAMES if not trace(name).exists()]:
        print(f"golden: no trace of {', '.join(missing)}\n  try: sudo scripts/golden --record", file=sys.stderr)
        return 1
    rewrite()
    return 0


if __name__ == "__main__":
    sys.exit(main())
