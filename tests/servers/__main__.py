"""Stages each case, takes the advice, and prints the table of docs/advice.md. Needs root and a build."""

import argparse
import statistics
import sys
from fnmatch import fnmatch
from pathlib import Path

from rig.arguments import made_directory

from . import CASES
from .clients import Figures
from .stage import advice_in, faults_of_answer, faults_of_cure, stage


def attempt(name: str, keep: Path | None, cure: bool) -> tuple[list[Figures], list[str]]:
    case = CASES[name]
    before = stage(name, keep=keep and keep / name)
    faults, advice = faults_of_answer(case, before.report), advice_in(case, before.report)
    if not advice or not cure:
        return [before.figures], faults
    after = stage(name, advice["line"] or "", keep and keep / f"{name}-cured")
    return [before.figures, after.figures], faults + faults_of_cure(before.figures, after.figures)


def cells(runs: list[list[Figures]]) -> str:
    """The medians, before and after."""
    sides = [[run[side] for run in runs if len(run) > side] for side in (0, 1)]
    columns = [("worst_ms", ",.0f"), ("mean_ms", ",.1f"), ("per_s", ",.0f"), ("job_s", ".1f")]
    return " | ".join(" → ".join(format(statistics.median(getattr(each, name) for each in side), shape) for side in sides if side)
                      for name, shape in columns)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/servers", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="of cases, as in 'redis-*'")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--no-cure", action="store_true", help="only check the answer")
    parser.add_argument("--keep", type=made_directory, metavar="DIR", help="copy the traces and logs there")
    options = parser.parse_args()
    names = [name for name in CASES if any(fnmatch(name, each) for each in options.patterns)]
    if not names:
        parser.error("no case matches")
    print("| Server | Incident | Rule | Worst, ms | Mean, ms | Requests/s | The job, s | Right |\n|---|---|---|--:|--:|--:|--:|--:|")
    all_right = True
    for name in names:
        case = CASES[name]
        if not case.is_installed:
            print(f"{name}: skipped for lack of {case.needs}", file=sys.stderr)
            continue
        runs = [attempt(name, options.keep, not options.no_cure) for _ in range(options.repeats)]
        for _, faults in runs:
            for fault in faults:
                print(f"{name}: {fault}", file=sys.stderr, flush=True)
        right = sum(not faults for _, faults in runs)
        all_right &= right == len(runs)
        print(f"| {case.server} | {case.play.__doc__} | {f'`{case.rule}`' if case.rule else 'none: `healthy`'} | "
              f"{cells([figures for figures, _ in runs])} | {right} of {len(runs)} |", flush=True)
    return 0 if all_right else 1


sys.exit(main())
