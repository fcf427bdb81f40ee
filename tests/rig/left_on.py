"""Runs `wbtrace watch` in the background, and asks it for what it has in memory."""

import re
import signal
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Iterator, Sequence

from .disk import SlowDisk
from .postgres import Postgres
from .programs import WBTRACE, report_of, wait_until


class Log:
    def __init__(self, log: Path) -> None:
        self.log = log

    def has_ended(self) -> bool:
        return False

    def said(self, pattern: str) -> list[Any]:
        return re.findall(pattern, self.log.read_text(errors="replace"))

    def wait_for(self, pattern: str, count: int = 1) -> Any:
        with suppress(TimeoutError):
            wait_until(lambda: len(self.said(pattern)) >= count or self.has_ended(), timeout=40)
        assert len(self.said(pattern)) >= count, self.log.read_text()
        return self.said(pattern)[count - 1]


class Watch(Log):
    """`root` is where the paths in its log start."""

    def __init__(self, argv: Sequence[object], log: Path, root: object = "") -> None:
        super().__init__(log)
        with log.open("w") as errors:
            self.process = subprocess.Popen([str(word) for word in argv], stdout=subprocess.DEVNULL, stderr=errors)
        self.pid, self.root = self.process.pid, root

    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def save(self) -> str:
        """The path of a trace of the present history."""
        saved = r"signal.* saved (\S+\.wbt)"
        count = len(self.said(saved))
        self.process.send_signal(signal.SIGUSR1)
        return f"{self.root}{self.wait_for(saved, count + 1)}"

    def report(self) -> Any:
        return report_of(self.save())


@contextmanager
def started(argv: Sequence[object], log: Path, root: object = "") -> Iterator[Watch]:
    watch = Watch(argv, log, root)
    try:
        watch.wait_for("watching")
        yield watch
    finally:
        watch.process.terminate()
        status = watch.process.wait(60)
    assert status == 0, log.read_text()


def left_on(work: Path, *options: object, under: Sequence[object] = (), program: object = WBTRACE) -> Any:
    """Its log and its traces go to `work`."""
    return started([*under, program, "watch", "--save-dir", work, *options], work / "watch.log")


def metrics_of(watch: Watch) -> dict[str, float]:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    text = opener.open(watch.wait_for(r"http://\S+"), timeout=10).read().decode()
    return {name: float(value) for name, value in re.findall(r"(?m)^wbtrace_(.*) (\S+)$", text)}


def total_of(watch: Watch, metric: str) -> float:
    return sum(value for name, value in metrics_of(watch).items() if name.split("{")[0] == metric)


@contextmanager
def running(*argv: object) -> Iterator["subprocess.Popen[bytes]"]:
    process = subprocess.Popen([str(word) for word in argv], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def stalled_update(server: Postgres, disk: SlowDisk) -> None:
    """Has the disk hold up a statement's commit, and then runs a checkpoint."""
    server.sql("CREATE TABLE IF NOT EXISTS orders AS SELECT 1 AS n")
    disk.set(flush_us=400_000)
    server.sql("UPDATE orders SET n = 42")
    disk.set(flush_us=1000)
    server.sql("CHECKPOINT")
    time.sleep(1)


def queries_in(report: Any) -> set[Any]:
    return {stall["session"]["query"] for stall in report["stalls"] if stall["role"] == "backend" and stall["session"]}
