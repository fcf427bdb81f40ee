"""Runs `wbtrace watch` in the background, and asks it for what it has in memory."""

import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Sequence

from .programs import WBTRACE, report_of, wait_until


class Watch:
    def __init__(self, argv: Sequence[object], log: Path, **options: Any) -> None:
        self.log = log
        with log.open("w") as errors:
            self.process = subprocess.Popen([str(word) for word in argv], stdout=subprocess.DEVNULL, stderr=errors, **options)
        self.pid = self.process.pid

    def said(self, pattern: str) -> list[Any]:
        return re.findall(pattern, self.log.read_text(errors="replace"))

    def wait_for(self, pattern: str, count: int = 1) -> Any:
        try:
            wait_until(lambda: len(self.said(pattern)) >= count or self.process.poll() is not None, timeout=40)
        except TimeoutError:
            pass
        assert len(self.said(pattern)) >= count, self.log.read_text()
        return self.said(pattern)[count - 1]

    def save(self) -> str:
        """The path of a trace of the present history."""
        saved = r"signal.* saved (\S+\.wbt)"
        count = len(self.said(saved))
        self.process.send_signal(signal.SIGUSR1)
        return str(self.wait_for(saved, count + 1))

    def report(self) -> Any:
        return report_of(self.save())


@contextmanager
def started(argv: Sequence[object], log: Path, **options: Any) -> Iterator[Watch]:
    watch = Watch(argv, log, **options)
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
