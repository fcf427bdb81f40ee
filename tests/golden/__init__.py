"""Real traces that releases recorded, and the reports that they must give. scripts/golden maintains them.

A stored trace opens in every later release, so a file in traces/ is never recorded again or edited.
"""

import json
import os
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from accuracy.cases import CASES

from rig import wbtrace

TRACES = Path(__file__).with_name("traces")
EXPECTED = Path(__file__).with_name("expected")
# How much of each ranking an expected JSON report spells out. In full, PostgreSQL's alone is a megabyte.
SHOWN = {"stalls": 12, "blame": 16}


@dataclass(frozen=True)
class Planted:
    kind: str
    stack: str
    kernel: str = ""  # a guest's


def planted() -> dict[str, Planted]:
    in_guest = [kind for kind, case in CASES.items() if case.guest_only]
    every = [Planted(kind, "ext4") for kind in CASES if kind not in in_guest]
    every += [Planted(kind, "ext4", "6.12" if kind in ("periodic", "memory-max", "swap") else "6.1") for kind in in_guest]
    every += [Planted(kind, "xfs") for kind in ("fsync", "background", "journal-commit")]
    every += [Planted(kind, "btrfs") for kind in ("fsync", "background", "stable-page")]
    every += [Planted("fsync", stack) for stack in ("ext4-journal", "two-file-systems", "overlay", "loop", "four-queues")]
    every += [Planted("fsync", stack, kernel) for stack in ("dm-linear", "dm-crypt", "raid1") for kernel in ("6.1", "6.12")]
    return {".".join(filter(None, (each.kind, each.stack, each.kernel))): each for each in every}


PLANTED = planted()
NAMES = [*PLANTED, "postgres", "postgres-neighbour", "postgres-frozen", "postgres-sessions", "run-unpaced", "run-paced", "watch-save", "findings"]


def trace(name: str) -> Path:
    return TRACES / f"{name}.wbt"


def commands() -> dict[str, list[str]]:
    """For each file in expected/, the arguments that print it."""
    forms = {"txt": "text", "json": "json", "csv": "csv"}

    def each(name: str, endings: str, *arguments: str) -> dict[str, list[str]]:
        return {f"{name}.{ending}": [*arguments, "--format", forms[ending]] for ending in endings.split()}

    files: dict[str, list[str]] = {}
    for name in NAMES:
        with_csv = name in ("background.ext4", "postgres", "run-unpaced", "watch-save")
        files |= each(name, "txt json csv" if with_csv else "txt json", "report", f"{name}.wbt")
    files |= each("postgres.with-log", "txt json", "report", "postgres.wbt", "--with", "postgres.server.log")
    files |= each("postgres.with-transactions", "txt csv", "report", "postgres.wbt", "--with", "postgres.transactions.log")
    files |= each("postgres.logs-alone", "txt json", "report", "--with", "postgres.server.log", "--with", "postgres.transactions.log")
    files |= each("postgres-sessions.redacted", "txt", "report", "postgres-sessions.wbt", "--redact")
    files |= each("postgres.redacted", "txt", "report", "postgres.wbt", "--redact")
    files |= each("fsync.dm-linear.6.12.redacted", "txt json", "report", "fsync.dm-linear.6.12.wbt", "--redact")
    files |= each("run.compared", "txt json", "compare", "--before", "run-unpaced.wbt", "--after", "run-paced.wbt")
    return files


COMMANDS = commands()


class Number(str):
    """A number as wbtrace spelt it."""


def abridged(value: Any, key: str = "") -> Any:
    """Without null members, whose presence test_contract.py holds, and with a digest for the tail of a long ranking."""
    if isinstance(value, dict):
        return {name: abridged(member, name) for name, member in value.items() if member is not None}
    if not isinstance(value, list):
        return value
    members, shown = [abridged(member) for member in value], SHOWN.get(key, len(value))
    if len(members) <= shown + 1:
        return members
    return [*members[:shown], {"more": len(members) - shown, "sha256": sha256(laid_out(members[shown:]).encode()).hexdigest()[:16]}]


def laid_out(value: Any, depth: int = 0) -> str:
    """JSON with a line for each part, wait and stack, so that a diff shows whole facts."""
    if not isinstance(value, (dict, list)):
        return value if isinstance(value, Number) else json.dumps(value)
    opening, closing = ("{", "}") if isinstance(value, dict) else ("[", "]")
    members = [(f"{json.dumps(key)}:", item) for key, item in value.items()] if isinstance(value, dict) else [("", item) for item in value]
    lines: list[str] = []
    joinable = False
    for label, item in members:
        text = label + laid_out(item, depth + 1)
        plain = not isinstance(item, (dict, list)) or not item or isinstance(value, list) and isinstance(item, list)
        if plain and joinable:
            lines[-1] += "," + text
        else:
            lines.append(text)
        joinable = plain and depth > 0
    if len(lines) <= 1 and "\n" not in "".join(lines):
        return opening + "".join(lines) + closing
    return opening + ",".join(f"\n{' ' * depth}{line}" for line in lines) + closing


def output(file: str, **environment: str) -> str:
    """What the file in expected/ would hold if it were written now."""
    inherited = {name: value for name, value in os.environ.items() if name != "COLUMNS"}
    text = wbtrace(*COMMANDS[file], cwd=TRACES, env=inherited | environment, encoding="utf-8").stdout
    return laid_out(abridged(json.loads(text, parse_float=Number))) + "\n" if file.endswith(".json") else text
