"""JSON documents of each command that needs no root, chosen to fill as many fields as they can."""

import json
from pathlib import Path
from typing import Any, Callable

from golden import COMMANDS, TRACES, trace

from rig import ROOT, wbtrace

SMALL_LOAD = "--no-trace --data-size 1MB --wal-segment-size 256kB --max-wal-size 2MB --wal-sync-method none"
SMALL_FIT = ROOT / "tests/data/format/small.fit"


def document(words: str, *more: object, **options: Any) -> Any:
    return json.loads(wbtrace(*words.split(), *more, "--format", "json", **options).stdout)


def report(_: Path) -> list[Any]:
    return [json.loads(wbtrace(*words, cwd=TRACES).stdout) for file, words in COMMANDS.items()
            if words[0] == "report" and file.endswith(".json")] + [document("report --with", ROOT / "tests/data/logs/servers.log")]


def run(folder: Path) -> list[Any]:
    return [document(f"run {SMALL_LOAD} --duration 500ms --checkpoint-interval 200ms --pacing adaptive", cwd=folder)]


def run_like(folder: Path) -> list[Any]:
    return [document("run --no-trace --like", SMALL_FIT, cwd=folder)]


def compare(_: Path) -> list[Any]:
    def sides(before: str, after: str) -> Any:
        return document("compare --before", *map(trace, before.split()), "--after", *map(trace, after.split()))

    return [sides("run-unpaced", "run-paced"),
            sides("fsync.ext4 fdatasync.ext4 fsync.xfs", "direct-write.ext4 read.ext4 direct-write-aio.ext4")]


def ab(folder: Path) -> list[Any]:
    return [document("ab --no-trace --rounds 2 --warm-up 0 -o runs", "--before-command", "echo tps = 1$$",
                     "--after-command", "echo tps = 2$$", cwd=folder)]


def tune(folder: Path) -> list[Any]:
    return [document("tune --duration 3s --checkpoint-size 1MB", cwd=folder)]


def tune_like(folder: Path) -> list[Any]:
    return [document("tune --duration 2s --like", SMALL_FIT, cwd=folder)]


def syncbench(folder: Path) -> list[Any]:
    return [document("syncbench --no-trace --duration 10ms --repeats 2 --group methods,sweep", cwd=folder)]


def incidents(_: Path) -> list[Any]:
    return [document("incidents", TRACES)]


def doctor(folder: Path) -> list[Any]:
    return [document("doctor", cwd=folder, status=None), document("doctor --path /dev/shm", status=1)]


SAMPLES: dict[str, Callable[[Path], list[Any]]] = {each.__name__: each for each in (report, run, run_like, compare, ab, tune, tune_like, syncbench, incidents, doctor)}
