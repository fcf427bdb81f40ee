"""Stages each case several times, and prints the outcomes against the truth. Needs root and a build."""

import argparse
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from rig.arguments import made_directory

from .cases import CASES
from .stage import faults, stage

OUTCOMES = ["healthy", "elsewhere", "stalled", "failing", "unknown"]
ALL_CLEAR = ("healthy", "elsewhere")


def attempt(keep: Path | None, name: str, repeat: int) -> tuple[str, str, bool]:
    with tempfile.TemporaryDirectory() as work:
        trace = Path(work, f"{name}.{repeat}.wbt")
        report = stage(CASES[name], trace)
        if keep:
            shutil.copy(trace, keep)
    found = faults(CASES[name], report)
    for fault in found:
        print(f"{trace.stem}: {fault}", file=sys.stderr, flush=True)
    return name, report["outcome"], not found


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/outcomes", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="of cases or of their true outcomes, as in 'healthy' or '*flush'")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1, help="how many to stage at once")
    parser.add_argument("--keep", type=made_directory, metavar="DIR", help="copy the traces there")
    options = parser.parse_args()
    names = [name for name, case in CASES.items() if any(fnmatch(name, each) or case.outcome == each for each in options.patterns)]
    if not names:
        parser.error("no case matches")
    runs = [(name, repeat) for repeat in range(options.repeats) for name in names]
    with ProcessPoolExecutor(options.jobs) as pool:
        results = list(pool.map(partial(attempt, options.keep), *zip(*runs)))

    seen = Counter((name, outcome) for name, outcome, _ in results)
    right = Counter(name for name, _, is_right in results if is_right)
    print(f"| Case | Truth | {' | '.join(OUTCOMES)} | Wholly right |\n|---|---|{'--:|' * (len(OUTCOMES) + 1)}")
    for name in names:
        cells = " | ".join(str(seen[name, outcome] or "") for outcome in OUTCOMES)
        print(f"| {name} | {CASES[name].outcome} | {cells} | {right[name]} |")
    truths = [(CASES[name].outcome, outcome) for name, outcome, _ in results]
    trouble = [outcome for truth, outcome in truths if truth not in ALL_CLEAR]
    clear = [(truth, outcome) for truth, outcome in truths if truth in ALL_CLEAR]
    print(f"\nFalse all-clears: {sum(outcome in ALL_CLEAR for outcome in trouble)} of {len(trouble)}.")
    print(f"False alarms: {sum(outcome not in (truth, 'unknown', 'healthy') for truth, outcome in clear)} of {len(clear)}.")
    return 0 if sum(right.values()) == len(results) else 1


sys.exit(main())
