"""The released interface, as the lists beside this file hold it. A release adds lines to them, and takes none away."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any, Iterable

TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object", type(None): "null"}
# Objects whose keys are data.
MAPS = (".settings", ".losses", ".flusher_bytes", ".calls_by_flags", ".activity")


def listed(name: str) -> list[list[str]]:
    lines = Path(__file__).with_name(f"{name}.txt").read_text().splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


def flags_in(help_text: str) -> set[str]:
    """`--flag` if it takes no value, else `--flag=`, and `--flag=choice` for each choice."""
    found = set()
    for names, value in re.findall(r"(?m)^  (-\S+)(?: (\S+))?", help_text):
        for name in names.split(","):
            found.add(f"{name}=" if value else name)
            found |= {f"{name}={choice}" for choice in value.split("|") if choice.islower()}
    return found


def values_by_path(documents: Iterable[Any]) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = defaultdict(list)

    def visit(path: str, value: Any) -> None:
        found[path].append(value)
        if isinstance(value, dict):
            for key, member in value.items():
                visit(f"{path}.{'*' if path.endswith(MAPS) else key}", member)
        elif isinstance(value, list):
            for member in value:
                visit(f"{path}[]", member)

    for document in documents:
        visit("", document)
    return found


def json_breaches(kind: str, documents: list[Any], may_lack: tuple[str, ...]) -> list[str]:
    """A field must have a value in some document, unless its mark is in `may_lack`; "" stands for no mark."""
    found = values_by_path(documents)
    breaches = [] if found[".schema"] and set(found[".schema"]) == {1} else [".schema is not 1"]
    fields = [row[1:] for row in listed("json") if row[0] == kind]
    assert fields, kind
    for path, wanted, *marks in fields:
        parent, _, key = path.rpartition(".")
        types = {TYPES[type(value)] for value in found[path]}
        if key.isidentifier() and "optional" not in marks and any(isinstance(each, dict) and key not in each for each in found[parent]):
            breaches.append(f"{path} is missing")
        elif other := types - {wanted, "null", "integer" if wanted == "number" else wanted}:
            breaches.append(f"{path} is {', '.join(sorted(other))}, and was {wanted}")
        elif wanted not in types and "".join(set(marks) - {"optional"}) not in may_lack:
            breaches.append(f"{path} is never {wanted}")
    return breaches


def report_breaches(document: Any) -> list[str]:
    """For one report, which cannot have a value in every field."""
    return json_breaches("report", [document], may_lack=("", "rare"))


def metric_breaches(exposition: str) -> list[str]:
    types = dict(re.findall(r"(?m)^# TYPE (\S+) (\S+)", exposition))
    breaches = []
    for name, wanted, *labels in listed("metrics"):
        sample = f"{name}_bucket" if wanted == "histogram" else name
        series = re.findall(rf"(?m)^{sample}(\{{.*\}})? ", exposition)
        if types.get(name) != wanted or not series:
            breaches.append(f"{name} is no {wanted} with a value")
        breaches += [f"{name} lacks the label {label}" for label in labels if not all(re.search(f'[{{,]{label}="', each) for each in series)]
    return breaches
