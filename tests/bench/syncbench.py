"""syncbench beside pg_test_fsync, sysbench and the slow disk's own flush counter. Needs root.

usage: python3 tests/bench/syncbench.py [rates] [flushes] [random] [--seconds N]
"""

import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from rig import SlowDisk, run, wbtrace  # noqa: E402

FLUSH_US = 8000


def rates_in(layout: str) -> list[tuple[str, float]]:
    return [(label.strip(), float(rate)) for label, rate in re.findall(r"(?m)^(.*?) +([\d.]+) ops/sec", layout)]


def methods(*words: object) -> Any:
    return json.loads(wbtrace("syncbench", *words, "--format", "json").stdout)["methods"]


def rates(seconds: int) -> None:
    peer = max(Path("/usr/lib/postgresql").glob("*/bin/pg_test_fsync"))
    with SlowDisk(flush_us=FLUSH_US) as disk:
        words = ("-s", seconds, "-f", disk.path / "file")
        theirs = rates_in(run(peer, *words).stdout)
        ours = rates_in(wbtrace("syncbench", *words, "--format", "pg_test_fsync").stdout)
    print(f"{'ops/s':28}{'pg_test_fsync':>14}{'syncbench':>12}  ratio")
    for (label, their_rate), (_, our_rate) in zip(theirs, ours, strict=True):
        print(f"{label:28}{their_rate:14.1f}{our_rate:12.1f}  {our_rate / their_rate:.3f}")


def flushes(seconds: int) -> None:
    print(f"{'flushes':28}{'the disk':>14}{'syncbench':>12}  ratio")
    for fs in ("ext4", "xfs", "btrfs"):
        with SlowDisk(fs, flush_us=FLUSH_US) as disk:
            before = disk.counter("flushes")
            rows = methods("--path", disk.path, "--duration", seconds)
            counted = disk.counter("flushes") - before
        traced = sum(row["flushes_per_op"] * row["ops"] for row in rows)
        print(f"{fs:28}{counted:14}{traced:12.0f}  {traced / counted:.4f}")


def random(seconds: int) -> None:
    peer = "sysbench fileio --file-num=16 --file-total-size=128M --file-block-size=8K --file-test-mode=rndwr".split()
    with SlowDisk(flush_us=FLUSH_US) as disk:
        run(*peer, "prepare", cwd=disk.path)
        output = run(*peer, "--file-fsync-end=off", f"--time={seconds}", "run", cwd=disk.path).stdout
        rows = methods("--path", disk.path, "--duration", seconds, "--group", "random")
    theirs = float(re.findall(r"writes/s: +([\d.]+)", output)[0])
    ours = next(row["ops_per_s"] * row["writes_per_op"] for row in rows if row["name"] == "fsync" and not row["direct"])
    print(f"{'writes/s':28}{'sysbench':>14}{'syncbench':>12}  ratio")
    print(f"{'random, fsync every 100':28}{theirs:14.1f}{ours:12.1f}  {ours / theirs:.3f}")


def main() -> None:
    parts = {part.__name__: part for part in (rates, flushes, random)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seconds", type=int, default=5, help="for each test")
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.seconds)
        print(flush=True)


if __name__ == "__main__":
    main()
