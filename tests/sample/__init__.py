"""Invented reports, and ways to read each export as its users' programs do."""

import subprocess
from pathlib import Path

from rig import BUILD, ROOT, WBTRACE


def sample(form: str, seconds: int = 60, name: bytes = b"orders.db", traits: tuple[str, ...] = ()) -> bytes:
    """An export of the report that sample_report.h describes."""
    command: list[str | bytes | Path] = [BUILD / "wbtrace-sample", form, str(seconds), name, *traits]
    return subprocess.run(command, check=True, capture_output=True).stdout


def exports(trace: Path, *options: str) -> dict[str, bytes]:
    """The report on a trace, in every format."""
    command = [str(WBTRACE), "report", str(trace), *options, "--format"]
    return {form: subprocess.run([*command, form], check=True, capture_output=True).stdout
            for form in ("text", "json", "csv", "html", "perfetto")}


def decode_perfetto(trace: bytes) -> str:
    command = ["protoc", f"-I{ROOT / 'tests/data'}", "--decode=Trace", "perfetto.proto"]
    decoded = subprocess.run(command, input=trace, check=True, capture_output=True)
    assert not decoded.stderr, decoded.stderr  # a missing field, or a string that is not UTF-8
    return decoded.stdout.decode()
