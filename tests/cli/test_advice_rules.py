"""Advice is a claim: each rule has a staged case, and its row in the manual."""

import re

from rig import ROOT
from servers import CASES

FAMILIES = "|".join({case.rule.split(".")[0] for case in CASES.values() if case.rule} | {path.name for path in (ROOT / "analysis/servers").glob("*/")})


def rules_in_source():
    source = "".join(path.read_text() for part in ("servers", "report") for path in (ROOT / "analysis" / part).rglob("*.cpp"))
    return set(re.findall(rf'"((?:{FAMILIES})\.[a-z_0-9]+)"', source))


def test_each_rule_is_staged_and_published():
    published = set(re.findall(rf"\| `((?:{FAMILIES})\.\w+)` \|", (ROOT / "docs/advice.md").read_text()))
    assert rules_in_source() == {case.rule for case in CASES.values() if case.rule} == published
