"""ab's loads, its stopping rule and its sweeps, without a trace."""

import json
import os
from pathlib import Path

import pytest
from rig import WBTRACE, wbtrace


@pytest.fixture(autouse=True)
def in_a_new_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ab(*words):
    result = json.loads(wbtrace("ab", "--no-trace", "--warm-up", 0, "-o", "runs", "--format", "json", *words).stdout)
    return result, {metric["name"]: metric for metric in result["metrics"]}


def rate(after):
    """A command whose result is 1000 before, and varies by a few."""
    return (f'echo >>count; [ $WBTRACE_SIDE = before ] && n=1000 || n={after}; '
            'echo "metric: rate $((n + $(wc -l <count) * 7 % 5)) higher"')


def test_it_stops_at_a_verdict_and_shows_the_same_again():
    words = "--command", rate(500), "--time-limit", "5min"
    result, metrics = ab(*words)
    assert (result["verdict"], result["after"]["runs"]) == ("worse", 6) and metrics["own.rate"]["paired"]
    assert metrics["own.rate"]["confidence"] == pytest.approx(1 - 0.025 / 3)
    assert ab(*words)[0] == result and len(Path("count").read_text()) == 12


def test_it_goes_on_to_the_time_limit_and_further_when_that_is_raised():
    words = "--command", "sleep 0.1; " + rate(1000), "--margin", "0.1"
    result, _ = ab(*words, "--time-limit", "1500ms")
    assert result["verdict"] == "inconclusive" and 2 <= result["after"]["runs"] <= 7 and "their limit" in result["setup"]
    assert ab(*words, "--time-limit", "1500ms")[0] == result
    assert ab(*words, "--time-limit", "5min", "--rounds", 9)[0]["after"]["runs"] == 9


def test_an_unknown_primary_metric_ends_it_after_one_round():
    assert "own.rate" in wbtrace("ab", "--no-trace", "--warm-up", 0, "--command", rate(1), "--primary", "tps", status=2).stderr
    assert len(Path("count").read_text()) == 2


def test_the_set_up_runs_first_in_the_runs_directory_and_can_break_it():
    _, metrics = ab("--setup", 'echo ${#WBTRACE_SIDE} >"$WBTRACE_DIR/n"; echo tps = 9', "--command", 'echo tps = $(cat "$WBTRACE_DIR/n")',
                    "--rounds", 1)
    assert (metrics["tps"]["before_values"], metrics["tps"]["after_values"]) == ([6], [5])
    for load in ["--command", "touch ran"], ["--after", "--rate 1"]:
        assert "set-up exited with status 4" in wbtrace("ab", "--no-trace", "--setup", "exit 4", *load, status=1).stderr
    assert not Path("ran").exists()


def test_a_sweep_is_an_experiment_for_each_value():
    words = "--command", rate("$LEVEL"), "--sweep", "LEVEL=1000,500", "--rounds", 3
    result, metrics = ab(*words)
    assert [(step["step"], step["verdict"]) for step in result["steps"]] == [("LEVEL=1000", "equivalent"), ("LEVEL=500", "worse")]
    assert result["verdict"] == "worse" and metrics["LEVEL=500/own.rate"]["confidence"] == pytest.approx(1 - 0.025 / 2)
    assert sorted(os.listdir("runs")) == ["LEVEL=1000", "LEVEL=500"]
    for form in "text", "markdown", "html":
        assert "LEVEL=500: Worse" in wbtrace("ab", "--no-trace", "--warm-up", 0, "-o", "runs", *words, "--format", form).stdout


def test_a_fio_job_file_runs_in_the_runs_directory():
    Path("my job.fio").write_text("\ufeff; it's timed\r\n[w]\r\nrw=write\r\nbs=${BS}\r\nsize=1m\r\ntime_based\r\nruntime=200ms", newline="")
    _, metrics = ab("--job", "my job.fio", "--rounds", 1, "--sweep", "BS=4k", "--bystander", "--primary", "w.*,bystander.*")
    assert metrics["BS=4k/w.write.bandwidth"]["after"] == pytest.approx(metrics["BS=4k/w.write.iops"]["after"] / 256, rel=0.01)
    assert metrics["BS=4k/bystander.sync.latency_mean"]["after"] > 0
    assert sorted(os.listdir()) == ["my job.fio", "runs"]


@pytest.mark.parametrize("preset, job", [("stream", "writer.write"), ("small-files", "creator.write"), ("reader", "reader.read"),
                                         ("mmap", "writer.write"), ("dontcache", "writer.write")])
def test_a_preset_measures_its_jobs_and_leaves_nothing(preset, job):
    result, metrics = ab("--preset", preset, "--after", "--block-size 16k --jobs 2", "--rounds", 1, "--duration", "1s",
                         "--", "--file-size", "1MB")
    sizes = [1024 * metrics[job + ".bandwidth"][side] / metrics[job + ".iops"][side] for side in ("before", "after")]
    assert sizes == pytest.approx([4, 4] if preset == "reader" else [64, 16])
    assert metrics[job + ".latency_p99"]["primary"] and [each["name"] for each in result["differences"]] == ["options"]
    assert os.listdir() == ["runs"]


def test_a_machine_that_is_only_reached_may_greet_and_is_left_clean():
    Path("there").mkdir()
    Path("login").write_text('echo Welcome; cd /; exec "$@"')
    result, _ = ab("--remote", "sh login", "--remote-wbtrace", WBTRACE, "--path", Path("there").absolute(), "--rounds", 2,
                   "--command", 'cat; touch "$WBTRACE_DIR/litter"; echo "tps = ${#WBTRACE_SIDE}"')
    assert result["verdict"] == "worse" and not os.listdir("there")
    done = wbtrace("ab", "--remote", "false", "--path", "/x", "--command", "true", status=1)
    assert "does not answer" in done.stderr


@pytest.mark.parametrize("boot, complaint", [("exit 3", "boot command exited with status 3"), ("exit 255", "never restarted")])
def test_a_machine_that_did_not_restart_is_not_measured(boot, complaint):
    # Its first answer is lost, so the boot that it is in is not known.
    Path("login").write_text('[ -e asked ] || { touch asked; exit 255; }; exec "$@"')
    done = wbtrace("ab", "--remote", "sh login", "--path", Path().absolute(), "--before-boot", boot, "--after-boot", boot,
                   "--boot-timeout", "2s", "--command", "touch ran", status=1)
    assert complaint in done.stderr and not Path("ran").exists()


@pytest.mark.parametrize("words, complaint", [
    (["--command", "x", "--after-command", "y"], "is for both sides"),
    (["--command", "x", "--after-sysctl", "vm.dirty_ratio=1"], "only for guests"),
    (["--command", "x", "--remote", "x", "--path", "/x", "--sysctl", "vm.dirty_ratio=1"], "only for guests"),
    (["--command", "x", "--before-boot", "x", "--after-boot", "y"], "need --remote"),
    (["--command", "x", "--sweep", "depth=1,2"], "in capitals"),
    (["--command", "x", "--sweep", "N"], "NAME=A,B"),
    (["--after", "--rate 1", "--sweep", "rate=2,3"], "sets --rate too"),
    (["--kernel", "x", "--sweep", "disk=hdd,tape"], "'tape' is no value"),
    (["--no-trace", "--preset", "stream", "--after", "--rate 1", "--before", "--rate 2"], "preset refused the options"),
])
def test_wrong_usage(words, complaint):
    assert complaint in wbtrace("ab", *words, status=2).stderr
