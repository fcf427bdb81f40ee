"""Fits of released traces, and the twins that they make, without tracing."""

import json
import re

import pytest
from rig import ROOT, report_of, wbtrace

TRACES = ROOT / "tests/golden/traces"
SMALL_FIT = (ROOT / "tests/data/format/small.fit").read_text()


@pytest.fixture
def fit(tmp_path_factory):
    path = tmp_path_factory.mktemp("fit") / "stall.fit"
    path.write_text(SMALL_FIT)
    return path


def fit_of(trace):
    return wbtrace("report", TRACES / trace, "--format", "fit").stdout


def values_in(text):
    return dict(re.findall(r"^([\w-]+) = (.*)$", text, re.MULTILINE))


def play(path, fit, *options):
    report = json.loads(wbtrace("run", "--path", path, "--no-trace", "--format", "json", "--like", fit, *options).stdout)
    assert not list(path.glob("wbtrace-*"))
    return report


def test_the_fit_of_a_run_finds_the_options_that_it_ran_with():
    ran = report_of(TRACES / "run-unpaced.wbt")["run"]["settings"]
    fitted = values_in(fit_of("run-unpaced.wbt"))
    assert (fitted["pacing"], fitted["wal-sync-method"]) == (ran["load.pacing"], ran["load.wal-sync-method"])
    assert float(fitted["rate"]) == pytest.approx(float(ran["load.rate"]), rel=0.15)
    assert values_in(fit_of("run-paced.wbt"))["pacing"] != "none"


@pytest.mark.parametrize("trace", sorted(path.name for path in TRACES.glob("*.wbt")))
def test_a_fit_is_small_and_has_no_names_or_else_the_trace_is_refused(trace):
    done = wbtrace("report", TRACES / trace, "--format", "fit", status=None)
    if done.returncode != 0:
        assert done.returncode == 1 and "to fit" in done.stderr
        return
    report = report_of(TRACES / trace)
    names = {report["run"]["hostname"], *(part["comm"] for part in report["blame"]), *(part["path"] for part in report["blame"])}
    words = set(re.findall(r"[\w./:-]+", re.sub("#.*|traced-server.*|pacing.*", "", done.stdout)))
    assert not words & names
    assert len(done.stdout) < 3000 and max(map(len, done.stdout.splitlines())) <= 76


def test_the_twin_writes_what_the_fit_lists_and_says_that_it_does_not_stall_alike(tmp_path, fit):
    report = play(tmp_path, fit)
    (checkpoint,) = report["load"]["checkpoints"]
    assert checkpoint["finished"] and checkpoint["bytes"] == 4 << 20 and checkpoint["write_s"] >= 0.29
    assert report["like"]["reproduced"] is False and "does not reproduce" in report["like"]["verdict"]
    assert report["like"]["original"]["worst_ms"] == 100000
    assert report["like"]["twin"]["worst_ms"] == report["load"]["latency_ms"]["max"]


def test_an_option_overrides_the_fit(tmp_path, fit):
    report = play(tmp_path, fit, "--pacing", "postgres", "--checkpoint-files", "1MB", "--clients", 2)
    assert report["load"]["checkpoints"][0]["bytes"] == 1 << 20
    assert report["like"]["changed"] == ["--checkpoint-files 1MB", "--pacing postgres"]
    assert report["like"]["reproduced"] is None


@pytest.mark.parametrize("options, setting, value", [
    ("--pages 24 --data-size 1MB", "checkpoint-files", "none"),
    ("--think-time 5ms", "rate", "0"),
    ("--duration 1s --checkpoint-interval 300ms", "checkpoints", "0"),
])
def test_the_fit_gives_way_to_an_option(tmp_path, fit, options, setting, value):
    report = play(tmp_path, fit, *options.split())
    assert report["run"]["settings"][f"load.{setting}"] == value
    assert len(report["like"]["changed"]) == options.count("--")


def test_an_option_adds_a_checkpoint_to_a_fit_without_one(tmp_path, fit):
    fit.write_text(fit_of("watch-save.wbt"))
    report = play(tmp_path, fit, "--checkpoint-files", "1MB", "--completion-target", 0, "--writer", "none")
    assert [checkpoint["bytes"] for checkpoint in report["load"]["checkpoints"]] == [1 << 20]


def test_the_fit_of_a_damaged_trace_says_so(tmp_path):
    whole = (TRACES / "postgres.wbt").read_bytes()
    (tmp_path / "cut").write_bytes(whole[:len(whole) * 3 // 4])
    assert "not-fitted = incomplete" in fit_of(tmp_path / "cut")


@pytest.mark.parametrize("trace", ["frozen-device.ext4.wbt", "inode-lock.ext4.wbt"])
def test_the_headroom_is_not_that_of_a_busier_disk_beside_the_victims(trace):
    assert report_of(TRACES / trace)["incidents"][0]["disk"]["name"] == "loop1"


def test_the_speed_is_that_of_the_disk_beneath_a_stacked_one():
    assert int(values_in(fit_of("fsync.loop.wbt"))["traced-disk-speed"].removesuffix("MB")) > 40


def test_a_fit_from_a_mail_is_the_same_fit(tmp_path, fit):
    clean = play(tmp_path, fit)["run"]["settings"]
    fit.write_bytes(("On Monday you wrote:\n" + "".join(f"> > {line}\n>\n" for line in SMALL_FIT.splitlines()) + "\nTry it.\n").replace("\n", "\r\n").encode())
    mailed = play(tmp_path, fit)["run"]["settings"]
    assert {name: value for name, value in mailed.items() if name.startswith("load.")}.items() <= clean.items()


@pytest.mark.parametrize("old, new, complaint", [
    ("end\n", "", "cut short"),
    ("fit 1", "fit 2", "another format"),
    ("wbtrace-fit 1", "", "is not a trace"),
    ("rate = 200", "rate = fast", "line 3"),
    ("rate = 200", "path = /etc", "no option of wbtrace run"),
    ("rate = 200", "rate =\n200", "folded"),
    ("end\n", "#" * (1 << 20) + "\nend\n", "at most"),
    ("2x1MB", "400x2GB\nwriter = dirty,size=1024GB\nwriter = dirty,size=1024GB", "free"),
], ids=lambda value: value[:20])
def test_a_bad_fit_is_refused_before_anything_is_written(tmp_path, fit, old, new, complaint):
    fit.write_text(SMALL_FIT.replace(old, new))
    done = wbtrace("run", "--path", tmp_path, "--no-trace", "--like", fit, status=None)
    assert done.returncode in (1, 2) and complaint in done.stderr
    assert not list(tmp_path.iterdir())


def test_tune_tries_the_settings_of_the_traced_server(tmp_path, fit):
    result = json.loads(wbtrace("tune", "--path", tmp_path, "--like", fit, "--format", "json").stdout)
    assert [trial["name"] for trial in result["trials"]][:2] == ["as traced", "flush_after 256kB"]
    assert result["like"]["reproduced"] is False and "does not reproduce" in "".join(result["warnings"])
    assert not list(tmp_path.iterdir())


def test_ab_plays_the_fit_on_both_sides(tmp_path, fit):
    done = wbtrace("ab", "--path", tmp_path, "--like", fit, "--after", "--pacing postgres", "--rounds", 1, "--warm-up", 0,
                   "--no-trace", "-o", tmp_path / "ab", "--format", "json")
    assert "neither side reproduces" in "".join(json.loads(done.stdout)["warnings"])
    for side, pacing in ("before", "none"), ("after", "postgres"):
        settings = report_of(tmp_path / f"ab/{side}-01.wbt")["run"]["settings"]
        assert (settings["load.pacing"], settings["load.checkpoint-files"]) == (pacing, "2MB/16kB,2x1MB")


@pytest.mark.parametrize("command", ["run", "ab --after=--sort=off"])
def test_a_preset_and_a_fit_exclude_each_other(tmp_path, fit, command):
    assert "--preset" in wbtrace(*command.split(), "--path", tmp_path, "--no-trace", "--like", fit, "--preset", "etcd", status=2).stderr
