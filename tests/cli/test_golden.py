"""Stored traces give the reports that they gave before. After a deliberate change, run scripts/golden and review the diff."""

import difflib
import itertools
import json

import pytest
from accuracy.plant import score
from golden import COMMANDS, EXPECTED, NAMES, PLANTED, TRACES, output, trace
from golden.contents import private_names
from rig import report_of, wbtrace


def assert_as_expected(file, **environment):
    expected, printed = (EXPECTED / file).read_bytes().decode(), output(file, **environment)
    if printed != expected:
        diff = difflib.unified_diff(expected.splitlines(True), printed.splitlines(True), file, " ".join(COMMANDS[file]), n=1)
        pytest.fail("".join(itertools.islice(diff, 40)), pytrace=False)


@pytest.mark.parametrize("file", COMMANDS)
def test_the_report_is_unchanged(file):
    assert_as_expected(file)


@pytest.mark.parametrize("file", [file for file in COMMANDS if file.startswith(("postgres.", "watch-save."))])
def test_it_is_the_same_in_another_time_zone_and_locale(file):
    assert_as_expected(file, TZ="NPT-5:45", LC_ALL="de_DE.UTF-8")


@pytest.mark.parametrize("name", NAMES)
def test_the_trace_opens_whole(name):
    run = report_of(trace(name))["run"]
    assert (run["complete"], run["lost_events"]) == (True, 0)
    assert run["events"] > 0


@pytest.mark.parametrize("name, planted", PLANTED.items(), ids=PLANTED)
def test_the_planted_cause_is_named(name, planted):
    """Whatever the expected report has been rewritten to say."""
    cell = score(planted.kind, planted.stack, report_of(trace(name)))
    assert not cell.faults(), cell


@pytest.mark.parametrize("comm, ms, fault", [
    ("someone", 600, "its share is under 75%"),
    ("bystander", 100, "the bystander is blamed for more than its commits cost"),
])
def test_the_judge_refuses_a_culprit_that_merely_leads(comm, ms, fault):
    report = report_of(trace("fsync.ext4"))
    blame = next(stall["blame"] for stall in report["stalls"] if stall["comm"] == "victim")
    blame.append(blame[0] | {"comm": comm, "ms": ms})
    assert score("fsync", "ext4", report).faults() == [fault]


@pytest.mark.parametrize("name", NAMES)
def test_the_trace_names_nothing_of_the_machine_that_recorded_it(name):
    assert private_names(trace(name)) == set()


def test_every_file_is_in_use():
    assert {path.stem for path in TRACES.glob("*.wbt")} == set(NAMES)
    assert {path.name for path in EXPECTED.iterdir()} == set(COMMANDS)


@pytest.mark.parametrize(("name", "other"), [("postgres", "swap.ext4.6.12"), ("run-unpaced", "run-paced"),
                                             ("watch-save", "swap.ext4.6.12"), ("fsync.raid1.6.1", "run-paced")])
def test_compare_reads_a_trace_and_its_json_alike(name, other, tmp_path):
    saved = tmp_path / "report.json"
    wbtrace("report", trace(name), "--format", "json", "-o", saved)
    from_trace, from_json = (json.loads(wbtrace("compare", "--before", file, "--after", trace(other), "--format", "json").stdout)
                             for file in (trace(name), saved))
    assert from_trace["metrics"] and from_trace["differences"]
    assert from_trace | {"before": None} == from_json | {"before": None}
