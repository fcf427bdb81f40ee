"""Each staged incident and calm run once. scripts/outcomes repeats them."""

import pytest
from outcomes.cases import CASES
from outcomes.stage import faults, stage
from rig import report_of

pytestmark = pytest.mark.root


def answer(report):
    return report["outcome"], [each | {"advice": None} for each in report["incidents"]], [(row["spike"], row["culprit"]) for row in report["intervals"]]


@pytest.mark.parametrize("name", CASES)
def test_the_answer_is_true_whatever_is_listed(name, tmp_path):
    trace = tmp_path / "trace.wbt"
    report = stage(CASES[name], trace)
    assert faults(CASES[name], report) == []
    assert answer(report_of(trace, "--slower-than", "5s")) == answer(report)
    if name == "paced-flush":
        assert report["waited_by_cause"]["unexplained"] < report["waited_ms"] / 20
    if name == "capped-volume":
        assert report["disks"][0]["cap_bytes_per_s"] == pytest.approx(40 << 20, rel=0.25)
