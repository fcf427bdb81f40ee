"""Incidents and controls on real servers. scripts/servers runs the rest of them."""

import pytest
from servers import CASES
from servers.stage import advice_in, faults_of_answer, faults_of_cure, stage

pytestmark = pytest.mark.root


def installed(name):
    return pytest.param(name, marks=pytest.mark.skipif(not CASES[name].is_installed, reason=f"needs {CASES[name].needs}"))


@pytest.mark.parametrize("name", [installed(name) for name, case in CASES.items() if case.in_ci])
def test_the_answer_is_right_and_the_advice_helps(name):
    case, before = CASES[name], stage(name)
    assert faults_of_answer(case, before.report) == []
    assert len(before.report["advice"]) <= 3
    if case.rule:
        after = stage(name, advice_in(case, before.report)["line"] or "")
        assert faults_of_cure(before.figures, after.figures) == []
