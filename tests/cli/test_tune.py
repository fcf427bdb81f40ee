import json
import signal
import subprocess

import pytest
from rig import WBTRACE, wbtrace


def test_an_interrupted_tune_reports_what_it_has_and_removes_its_files(tmp_path):
    command = [WBTRACE, "tune", "--path", tmp_path, "--checkpoint-size", "2MB", "--duration", "10min"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as tuner:
        next(line for line in tuner.stderr if "round 2" in line)
        tuner.send_signal(signal.SIGINT)
        text = tuner.communicate()[0]
    assert tuner.returncode == 0 and not list(tmp_path.iterdir())
    assert "checkpoint_flush_after = " in text and "bytes_per_sync = " in text
    assert max(map(len, text.splitlines())) <= 100


def test_each_recommendation_names_a_trial(tmp_path):
    result = json.loads(wbtrace("tune", "--path", tmp_path, "--duration", "4s", "--format", "json").stdout)
    trials = {trial["name"]: trial for trial in result["trials"]}
    assert result["schema"] == 1 and trials["none"]["checkpoint_s"] > 0
    assert result["recommendations"] or result["warnings"]
    assert all(advice["trial"] in trials for advice in result["recommendations"])


@pytest.mark.parametrize("options", ["--duration 10ms", "--checkpoint-size 1", "--rate 0", "--target-latency 0"])
def test_wrong_usage(tmp_path, options):
    assert options.split()[0] in wbtrace("tune", "--path", tmp_path, *options.split(), status=2).stderr
