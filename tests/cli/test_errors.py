"""Wrong usage and bad input: one clear message with the remedy, and the right exit status. No root."""

import json
import os

import pytest
from rig import ROOT, wbtrace

FROZEN = ROOT / "tests/data/format/v1.wbt"


@pytest.mark.parametrize("argv, words", [
    (["record", "--duration", "soon"], "write it like 10ms"),
    (["record", "--duration", "0"], "more than 0"),
    (["record", "--no-such-flag"], "wbtrace record --help"),
    (["record", "--user", "nobody"], "needs a COMMAND"),
    (["record", "--user", "no-such-user", "--", "true"], "no user"),
    (["record", "--pid", "x"], "whole number"),
    (["report", FROZEN, "--format", "yaml"], "not one of"),
    (["doctor", "--", "true"], "takes nothing"),
    (["frobnicate"], "wbtrace --help"),
    ([], "Subcommands"),
])
def test_wrong_usage(argv, words):
    done = wbtrace(*argv, status=2)
    assert words in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("argv, cause, remedy", [
    (["record", "--path", "/no/such/place"], "No such file or directory", "a directory that exists"),
    (["doctor", "--path", "/no/such/place"], "No such file or directory", "a directory that exists"),
    (["record", "--path", "/dev/shm"], "tmpfs, which has no block device", "on a local disk"),
    (["report", "/bin/sh"], "is not a wbtrace trace", "wbtrace record -o"),
])
def test_failures_name_the_cause_and_the_remedy(argv, cause, remedy):
    first, second = wbtrace(*argv, status=1).stderr.splitlines()
    assert cause in first and remedy in second


def test_doctor_fails_where_record_would():
    result = json.loads(wbtrace("doctor", "--path", "/dev/shm", "--format", "json", status=1).stdout)
    problems = {check["name"] for check in result["checks"] if check["status"] == "problem"}
    assert problems == {"block_device"} | ({"privileges"} if os.geteuid() else set())


def test_a_trace_of_format_1_still_opens_whole():
    report = json.loads(wbtrace("report", FROZEN, "--format", "json").stdout)
    assert (report["run"]["complete"], report["run"]["events"], report["warnings"]) == (True, 459, [])
    stall = next(stall for stall in report["stalls"] if stall["comm"] == "wbt-clients")
    top = stall["blame"][0]
    assert (stall["call"], top["cause"], top["detail"], top["comm"]) == ("fdatasync", "app_flush", "fsync", "wbt-checkpoint")
    assert report["load"]["transactions"] == 49
    assert report["load"]["checkpoints"][0]["finished"]


def test_a_cut_trace_opens_with_a_warning(tmp_path):
    (tmp_path / "cut.wbt").write_bytes(FROZEN.read_bytes()[:-900])
    assert "incomplete" in wbtrace("report", tmp_path / "cut.wbt").stdout
