"""Runs wbtrace and other programs."""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any, Callable

ROOT = Path(__file__).resolve().parents[2]
WBTRACE = Path(os.environ.get("WBTRACE", ROOT / "build/wbtrace")).resolve()
BUILD = WBTRACE.parents[1] if WBTRACE.parent.name == "portable" else WBTRACE.parent
DYNAMIC, PORTABLE = BUILD / "wbtrace", BUILD / "portable/wbtrace"
if "WBTRACE" in os.environ:  # for the programs that run in another directory
    os.environ["WBTRACE"] = str(WBTRACE)
SERVERS = Path(os.environ.get("WBTRACE_SERVERS", "/var/cache/wbtrace-tests"))

# Under sudo wbtrace would hand commands and traces to the caller, and the tests expect root's.
for variable in [name for name in os.environ if name.startswith("SUDO_")]:
    del os.environ[variable]
os.environ["PATH"] += ":/usr/sbin:/sbin"


def run(*argv: object, status: int | None = 0, **options: Any) -> subprocess.CompletedProcess[str]:
    """Captures the output, and fails unless the exit status is `status` (None allows any)."""
    options.setdefault("timeout", 600)
    done = subprocess.run([str(word) for word in argv], capture_output=True, text=True, errors="replace", **options)
    if status is not None and done.returncode != status:
        raise AssertionError(f"{done.args} exited with {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-4000:]}")
    return done


def wbtrace(*argv: object, **options: Any) -> subprocess.CompletedProcess[str]:
    return run(WBTRACE, *argv, **options)


def report_of(*argv: object) -> Any:
    return json.loads(wbtrace("report", *argv, "--format", "json").stdout)


def blamed_ms(blame: list[dict[str, Any]], file: str = "", **wanted: object) -> float:
    """Sums the parts that have the wanted fields. A tuple allows any of its values."""

    def matches(part: dict[str, Any]) -> bool:
        return (not file or (part["path"] or "").endswith("/" + file)) and all(
            part[key] in value if isinstance(value, tuple) else part[key] == value for key, value in wanted.items()
        )

    return float(sum(part["ms"] for part in blame if matches(part)))


def wait_until(condition: Callable[[], object], timeout: float = 30) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {timeout} s")
        time.sleep(0.02)
