"""syncbench with no trace, which needs no root."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest
from rig import WBTRACE, run, wait_until, wbtrace

PG_TEST_FSYNC = max(Path("/usr/lib/postgresql").glob("*/bin/pg_test_fsync"), default=None)
QUICK = ("--no-trace", "--duration", "10ms", "--repeats", "2")


def test_default_run_covers_four_methods_in_the_current_directory(tmp_path):
    (tmp_path / "log").write_text("mine")
    done = wbtrace("syncbench", *QUICK, "--format", "json", cwd=tmp_path)
    result = json.loads(done.stdout)
    assert result["schema"] == 1 and result["complete"] and not result["traced"]
    assert {(row["name"], row["writes_per_op"], row["direct"]) for row in result["methods"]} == {
        (name, writes, direct)
        for name in ("open_datasync", "fdatasync", "fsync", "open_sync")
        for writes in (1, 2)
        for direct in (False, True)
    }
    assert not any(row["unavailable"] for row in result["methods"] if not row["direct"])
    for row in result["methods"]:
        assert row["flushes_per_op"] is None
        assert row["durability"] != "flushed" and row["durability_reason"]
        if not row["unavailable"]:
            assert row["ops_per_s"] == pytest.approx(1000 / row["latency_ms"]["mean"], rel=0.001)
    assert result["file_systems"][0]["type"] in done.stderr.splitlines()[0]
    assert "round 2 of 2" in done.stderr
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("log", "mine")]


def test_layout_is_that_of_pg_test_fsync(tmp_path):
    def layout(text):
        lines = re.sub(r"[ \d]{9}\.\d{3} ops/sec  [ \d]{6} usecs/op", "FIGURES", text).splitlines()
        # Later releases quote the setting's name and move n/a by a column.
        return [re.sub(r" +n/a$", " n/a", line.replace('"', "")) for line in lines[1:]]

    theirs = run(PG_TEST_FSYNC, "-s", 1, "-f", tmp_path / "out").stdout
    ours = wbtrace("syncbench", "-s", "0.02", "-f", tmp_path / "out", "--no-trace", "--format", "pg_test_fsync")
    assert layout(ours.stdout) == layout(theirs)
    assert "durability " in ours.stderr


def test_an_existing_file_is_left_alone(tmp_path):
    (tmp_path / "data").write_text("precious")
    assert "overwrites nothing" in wbtrace("syncbench", "-f", tmp_path / "data", *QUICK, status=1).stderr
    assert (tmp_path / "data").read_text() == "precious"


@pytest.mark.parametrize(
    "words, cause",
    [
        (["--group", "sweeps"], "no group 'sweeps'"),
        (["--duration", "0"], "above 0"),
        (["--block-size", "1000"], "multiple of 512"),
        (["--committers", "0"], "from 1 to 256"),
        (["--group", "sweep", "--format", "pg_test_fsync"], "no place for"),
        (["--path", ".", "--path", ".", "--format", "pg_test_fsync"], "one path"),
    ],
)
def test_wrong_usage_names_the_cause(tmp_path, words, cause):
    assert cause in wbtrace("syncbench", *words, cwd=tmp_path, status=2).stderr


def test_an_interrupted_run_prints_what_it_has_and_cleans_up(tmp_path):
    command = [WBTRACE, "syncbench", "--no-trace", "--duration", "1h", "--format", "json"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as bench:
        wait_until(lambda: "round 1" in bench.stderr.readline())
        bench.send_signal(signal.SIGINT)
        output, _ = bench.communicate(timeout=60)
    assert bench.returncode == 1
    assert json.loads(output)["complete"] is False
    assert not list(tmp_path.iterdir())


def test_json_feeds_compare(tmp_path):
    for name in ("a1", "a2", "b1", "b2"):
        (tmp_path / name).write_text(wbtrace("syncbench", *QUICK, "--format", "json", cwd=tmp_path).stdout)
    compared = wbtrace("compare", "--before", "a1", "a2", "--after", "b1", "b2", "--format", "json", cwd=tmp_path)
    assert any("fdatasync" in metric["name"] for metric in json.loads(compared.stdout)["metrics"])
