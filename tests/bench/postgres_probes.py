"""What recording costs pgbench on a memory-backed disk, with and without counting log waits. Needs root."""

import argparse
import re
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from rig import WBTRACE, MemoryDisk, Postgres, run  # noqa: E402


def tps_of(*argv: object) -> float:
    return float(re.findall(r"(?m)^tps = ([\d.]+)", run(*argv).stdout)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with MemoryDisk(1024) as disk, Postgres(disk.path, autovacuum="off") as server:
        run(*server.command("pgbench", "-i", "-q"))
        pgbench = server.command("pgbench", "-n", "-N", "-M", "prepared", "-c", 16, "-T", options.seconds)
        record = [WBTRACE, "record", "--postgres", server.data, "--no-psql"]
        ways: dict[str, list[object]] = {
            "alone": [],
            "record --postgres --no-log-waits": [*record, "--no-log-waits", "--"],
            "record --postgres": [*record, "--"],
        }
        rounds = [{name: tps_of(*prefix, *pgbench) for name, prefix in ways.items()} for _ in range(options.rounds)]
    for name in ways:
        ratios = sorted(results[name] / results["alone"] for results in rounds)
        print(f"{name}: {statistics.median(results[name] for results in rounds):.0f} tps, "
              f"{statistics.median(ratios):.2f} of pgbench alone ({ratios[0]:.2f} to {ratios[-1]:.2f})")


if __name__ == "__main__":
    main()
