"""The released flags, exit codes, JSON fields and CSV columns stay. What needs root is checked in kernel/, from the same lists."""

import copy
import csv

import pytest
from contract import flags_in, json_breaches, listed, metric_breaches, report_breaches
from contract.samples import SAMPLES, SMALL_LOAD
from golden import trace
from rig import report_of, wbtrace

FLAGS = {}
for command, *names in listed("flags"):
    FLAGS.setdefault(command, set()).update(names)
COMMANDS = [command for command in FLAGS if command != "wbtrace"]


@pytest.mark.parametrize("command", FLAGS)
def test_the_flags_and_their_choices_stay(command):
    assert FLAGS[command] - flags_in(wbtrace(*{command} - {"wbtrace"}, "--help").stdout) == set()


@pytest.mark.parametrize("command", COMMANDS)
def test_wrong_usage_exits_with_2(command):
    done = wbtrace(command, "--no-such-flag", status=2)
    assert "--no-such-flag" in done.stderr and not done.stdout


@pytest.mark.parametrize("words, status", [
    ("--version", 0),
    ("", 2),
    ("record --path missing", 1),
    (f"run --path missing {SMALL_LOAD}", 1),
    ("report missing", 1),
    ("tune --path missing", 1),
    ("syncbench --path missing", 1),
    ("watch --path missing", 1),
    ("watch --on-incident no-such-program", 2),
    ("watch --on-incident true --on-incident-timeout 0", 2),
    ("incidents", 0),
    ("incidents missing", 1),
    ("incidents fast", 1),
    ("doctor --path missing", 1),
    ("compare --before missing --after slow", 1),
    ("compare --before fast --after slow", 0),
    ("compare --before slow --after fast --fail-on worse", 0),
    ("compare --before fast --after slow --fail-on worse", 1),
    ("compare --before fast --after once --fail-on worse", 125),
    ("compare --before missing --after slow --fail-on worse", 125),
    ("ab --no-trace --before-command false --after-command false", 1),
    ("ab --no-trace --before-command false --after-command false --fail-on worse", 125),
])
def test_the_exit_status(tmp_path, words, status):
    for name, rates in dict(fast=(1000, 1003, 997), slow=(500, 503, 497), once=(900,)).items():
        (tmp_path / name).write_text("".join(f"transaction type: simple\ntps = {rate}\n" for rate in rates))
    assert wbtrace(*words.split(), cwd=tmp_path, status=None).returncode == status


@pytest.mark.parametrize("command", SAMPLES)
def test_the_json_fields_keep_their_names_and_types(command, tmp_path):
    documents = SAMPLES[command](tmp_path)
    assert json_breaches(command, documents, may_lack=("rare", "root")) == []
    if extended := {"run": "report", "ab": "compare"}.get(command):
        assert json_breaches(extended, documents, may_lack=("", "rare")) == []


def test_the_csv_columns_stay_in_their_order():
    released = [name for name, in listed("csv")]
    header = next(csv.reader(wbtrace("report", trace("run-unpaced"), "--format", "csv").stdout.splitlines()))
    assert [name for name in header if name in released] == released


def test_the_json_check_allows_additions_only():
    original = report_of(trace("fsync.ext4"))

    def after(change):
        report = copy.deepcopy(original)
        change(report["stalls"][0])
        return report_breaches(report)

    assert after(lambda stall: stall.update(novelty=[1])) == []
    assert after(lambda stall: stall.pop("call")) == [".stalls[].call is missing"]
    assert after(lambda stall: stall.update(pid="7")) == [".stalls[].pid is string, and was integer"]
    assert after(lambda stall: stall.update(pid=7.0)) == [".stalls[].pid is number, and was integer"]
    assert ".stalls[].call is never string" in json_breaches("report", [original | {"stalls": []}], may_lack=("rare",))


def test_the_metrics_check_allows_additions_only():
    text = "".join(f"# TYPE {name} {kind}\n{name}{'_bucket' * (kind == 'histogram')}{{" + "".join(f'{label}="x",' for label in labels)
                   + 'novelty="x"} 1\n' for name, kind, *labels in listed("metrics"))
    assert metric_breaches(text) == []
    assert metric_breaches(text.replace("detail=", "subdetail=")) == ["wbtrace_disk_bytes_total lacks the label detail"]
    assert metric_breaches(text.replace("history_bytes gauge", "history_bytes counter")) == ["wbtrace_history_bytes is no gauge with a value"]
