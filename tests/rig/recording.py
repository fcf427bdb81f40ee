"""Runs `wbtrace record` around other work."""

import json
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator

from .programs import WBTRACE, report_of, wait_until, wbtrace

COMMITTER = ("fio --name=commit --thread --output=/dev/null --filename=wal --size=4m --rw=write --bs=8k "
             "--fdatasync=1 --thinktime=2000 --time_based")
# As many threads as its argument commit for 4 s. They are spread over processes, so that they do not queue for one interpreter.
CROWD = """
import os, sys, threading, time
each, wal = int(sys.argv[1]) // 100, os.open("wal", os.O_RDWR | os.O_CREAT)
os.write(wal, bytes(8192 * 100 * each))
os.fsync(wal)
start = time.time() + 2

def commit(offset):
    time.sleep(max(start - time.time(), 0))
    while time.time() < start + 4:
        os.pwrite(wal, bytes(8192), offset)
        os.fdatasync(wal)

for process in range(100):
    if os.fork() == 0:
        for thread in range(each):
            threading.Thread(target=commit, args=[8192 * (process * each + thread)]).start()
        sys.exit()
for _ in range(100):
    os.wait()
"""


class Recording:
    # Set when it ends.
    report: Any
    last_words: str

    def __init__(self, work: Path, path: Path, *options: object, trace: Path | None = None, command: str = "record") -> None:
        self.trace = trace or work / "trace.wbt"
        self.log = work / "stderr"
        # The command runs only once the recording has begun, and ends with its standard input.
        argv = [WBTRACE, command, "--path", path, "-o", self.trace, *options, "--", "sh", "-c", "echo begun >&2; exec cat"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen([str(word) for word in argv], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=log, cwd=work)
        self.wait_for("begun")

    def stderr(self) -> str:
        return self.log.read_text(errors="replace")

    def wait_for(self, text: str) -> None:
        wait_until(lambda: text in self.stderr() or self.process.poll() is not None, timeout=120)
        assert text in self.stderr(), self.stderr()

    def end(self) -> int:
        self.process.send_signal(signal.SIGCONT)
        self.process.communicate(timeout=120)
        return self.process.returncode


@contextmanager
def recording(path: Path, *options: object, status: int = 0, **more: Any) -> Iterator[Recording]:
    with tempfile.TemporaryDirectory() as work:
        trace = Recording(Path(work), path, *options, **more)
        try:
            yield trace
        finally:
            ended = trace.end()
        trace.last_words = trace.stderr()
        assert ended == status, trace.last_words
        trace.report = report_of(trace.trace)


def record_script(path: Path, script: str, *options: object, **more: Any) -> Any:
    """The report on a bash script that runs in `path`."""
    return json.loads(wbtrace("record", "--path", path, "--format", "json", *options, "--", "bash", "-ec", script, cwd=path, **more).stdout)
