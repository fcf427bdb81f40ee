"""Prints the tables of docs/twin.md. Needs root and a build."""

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import Any, Callable

from rig.arguments import made_directory
from servers import CASES
from servers.stage import stage

from .stage import DISKS, Trial, is_alike, postgres, rocksdb

# Those of docs/advice.md that have one job, which the staging can leave out.
ESTIMATED = ("postgresql-unpaced-checkpoint postgresql-immediate-checkpoint postgresql-hurried-checkpoint postgresql-vacuum "
             "postgresql-sort postgresql-backup-beside rocksdb-flush etcd-defrag etcd-snapshot redis-rewrite any-copy any-syncfs any-stopped-disk").split()
TWINS: list[tuple[str, Callable[[str, Path | None], Trial], str]] = [
    *(("PostgreSQL, spread", postgres, disk) for disk in DISKS),
    ("PostgreSQL, immediate", partial(postgres, immediate=True), "100 MiB/s"),
    ("RocksDB, flush", rocksdb, "100 MiB/s")]
Ranges = list[tuple[Any, float]]


def pairs_cell(pairs: list[tuple[float, float]]) -> str:
    return ", ".join(("{:,.0f} / {:,.0f}" if is_alike(*pair) else "**{:,.0f} / {:,.0f}**").format(*pair) for pair in pairs)


def holds(estimate: Any, truth: float) -> bool:
    return bool(estimate["low_ms"] <= truth <= estimate["high_ms"])


def ranges_cell(ranges: Ranges) -> str:
    return ", ".join("none" if not estimate else ("{:,.0f} in {}" if holds(estimate, truth) else "**{:,.0f} in {}**").format(
        truth, f"{estimate['low_ms']:,.0f}–{estimate['high_ms']:,.0f}") for estimate, truth in ranges)


def twins(repeats: int, keep: Path | None) -> dict[str, list[Trial]]:
    print("| Server | Disk | As recorded | Under the other setting | The same, told its head start |\n|---|---|---|---|---|")
    rows: dict[str, list[Trial]] = {}
    for server, play, disk in TWINS:
        trials = rows[f"{server}, {disk}"] = [play(disk, keep and keep / f"{len(rows)}-{each}") for each in range(repeats)]
        columns = [[each.recorded for each in trials], [each.what_if for each in trials], [each.informed for each in trials if each.informed]]
        print(f"| {server} | {disk} | {' | '.join(map(pairs_cell, columns))} |", flush=True)
    return rows


def estimated(name: str) -> tuple[Ranges, Ranges]:
    incidents = [each for each in stage(name).report["incidents"] if each["storage"]]
    worst = max(incidents, key=lambda each: float(each["worst_ms"]))
    without, advised = worst["estimates"]["without_top_culprit"], worst["estimates"]["with_first_advice"]
    return ([(without, stage(name, without_job=True).figures.worst_ms if without else 0)],
            [(advised, stage(name, worst["advice"][0]["line"] or "").figures.worst_ms if advised else 0)])


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/twins", description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="of each twin")
    parser.add_argument("--keep", type=made_directory, metavar="DIR", help="copy the traces there")
    options = parser.parse_args()
    rows = {name: ([each.ranges["without_top_culprit"] for each in trials], [each.ranges["with_first_advice"] for each in trials])
            for name, trials in twins(options.repeats, options.keep).items() if trials and trials[0].ranges}
    rows |= {f"{CASES[name].server}: {CASES[name].play.__doc__}": estimated(name) for name in ESTIMATED if CASES[name].is_installed}
    print("\n| Incident | Without the first culprit | With the first advice |\n|---|---|---|")
    for name, (without, advised) in rows.items():
        print(f"| {name} | {ranges_cell(without)} | {ranges_cell(advised)} |")
    for side, title in enumerate(["without the first culprit", "with the first advice"]):
        given = [holds(*each) for row in rows.values() for each in row[side] if each[0]]
        print(f"{title}: {sum(given)} of {len(given)} ranges held the truth", file=sys.stderr)
    return 0


sys.exit(main())
