"""syncbench beside pg_test_fsync, sysbench and the slow disk's own flush counter. Needs root.

usage: python3 tests/bench/syncbench.py [rates] [unsynced] [flushes] [random] [--seconds N]
"""

import argparse
import json
import os
import re
import select
import signal
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from rig import SlowDisk, run, wbtrace  # noqa: E402

FLUSH_US = 8000
PEER = max(Path("/usr/lib/postgresql").glob("*/bin/pg_test_fsync"))
ROUNDS = int(os.environ.get("ROUNDS", 11))


def rates_in(layout: str) -> list[tuple[str, float]]:
    return [(label.strip(), float(rate)) for label, rate in re.findall(r"(?m)^(.*?) +([\d.]+) ops/sec", layout)]


def methods(*words: object) -> Any:
    return json.loads(wbtrace("syncbench", *words, "--format", "json").stdout)["methods"]


def rates(seconds: int) -> None:
    with SlowDisk(flush_us=FLUSH_US) as disk:
        words = ("-s", seconds, "-f", disk.path / "file")
        theirs = rates_in(run(PEER, *words).stdout)
        ours = rates_in(wbtrace("syncbench", *words, "--format", "pg_test_fsync").stdout)
    print(f"{'ops/s':28}{'pg_test_fsync':>14}{'syncbench':>12}  ratio")
    for (label, their_rate), (_, our_rate) in zip(theirs, ours, strict=True):
        print(f"{label:28}{their_rate:14.1f}{our_rate:12.1f}  {our_rate / their_rate:.3f}")


def last_row_of_peer(*words: object) -> float:
    """pg_test_fsync cannot run one test alone, but its alarm ends the one that is running."""
    with subprocess.Popen([PEER, *map(str, words)], stdout=subprocess.PIPE) as peer:
        assert peer.stdout
        seen = b""
        while b"Non-sync" not in seen:
            if select.select([peer.stdout], [], [], 0.2)[0]:
                seen += os.read(peer.stdout.fileno(), 4096)
            else:
                peer.send_signal(signal.SIGALRM)
        return rates_in((seen + peer.stdout.read()).decode())[-1][1]


def unsynced(seconds: int) -> None:
    """This row is all CPU, whose speed drifts, so the two take turns."""
    with SlowDisk(flush_us=FLUSH_US) as disk:
        words = ("-s", seconds, "-f", disk.path / "file")
        theirs, ratios = [last_row_of_peer(*words)], []
        for _ in range(ROUNDS):
            ours = rates_in(wbtrace("syncbench", *words, "--group", "unsynced", "--format", "pg_test_fsync").stdout)[0][1]
            theirs.append(last_row_of_peer(*words))
            ratios.append(ours / statistics.mean(theirs[-2:]))
    print(f"unsynced writes: pg_test_fsync {min(theirs):.0f} to {max(theirs):.0f} a second; "
          f"syncbench {statistics.median(ratios):.3f}x ({min(ratios):.2f} to {max(ratios):.2f})")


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
    parts = {part.__name__: part for part in (rates, unsynced, flushes, random)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seconds", type=int, default=5, help="for each test")
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.seconds)
        print(flush=True)


if __name__ == "__main__":
    main()
