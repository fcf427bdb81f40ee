"""Time and memory of `report --with` on a 10-million-line pgbench log, against awk summing one column."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from rig import WBTRACE  # noqa: E402


def write_log(path: Path, lines: int, seconds: int) -> None:
    generator = random.Random(1)
    latencies = [int(generator.lognormvariate(8.3, 0.5)) for _ in range(100_003)]
    start_us, step_us = 1_741_083_342_000_000, seconds * 1_000_000 // lines
    with path.open("w") as log:
        for line in range(lines):
            end, micros = divmod(start_us + line * step_us, 1_000_000)
            log.write(f"{line % 48} {line // 48 + 1} {latencies[line % len(latencies)]} 0 {end} {micros}\n")


def measure(*argv: object) -> tuple[float, float]:
    """CPU seconds (both programs have one thread, and the file is cached), and peak memory in MB."""
    child = subprocess.Popen([str(word) for word in argv], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{argv} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=10_000_000)
    parser.add_argument("--seconds", type=int, default=1000, help="how long the logged run took")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "pgbench_log.1")
        write_log(log, options.lines, options.seconds)
        commands: dict[str, list[object]] = {
            "awk": ["awk", "{ sum += $3 } END { print sum }", log],
            "text": [WBTRACE, "report", "--with", log],
            "json": [WBTRACE, "report", "--with", log, "--format", "json"],
        }
        rounds = [{name: measure(*argv) for name, argv in commands.items()} for _ in range(3)]
    best = {name: min(results[name] for results in rounds) for name in commands}
    print(f"awk ({Path('/usr/bin/awk').resolve().name}): {best['awk'][0]:.2f} s")
    for name in ("text", "json"):
        seconds, megabytes = best[name]
        print(f"wbtrace, {name}: {seconds:.2f} s, {seconds / best['awk'][0]:.2f} of awk's time, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
