import json
import signal
import subprocess
from pathlib import Path

import pytest
from rig import WBTRACE, wait_until, wbtrace


def load(name, tps):
    """Notes that it ran and what it found, then prints a result like pgbench's that varies a little."""
    return (f'echo {name} $(ls "$WBTRACE_DIR") >>order; touch "$WBTRACE_DIR/litter"; '
            f'echo "tps = $(({tps} + $(wc -l <order))) (without initial connection time)"')


def options(after=load("b", 5000), rounds=4):
    return ["ab", "--no-trace", "--before-command", load("a", 10000), "--after-command", after, "--rounds", str(rounds),
            "-o", "runs", "--format", "json"]


@pytest.fixture(autouse=True)
def in_a_new_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def order():
    return Path("order").read_text().split()


def kept(pattern="[ab][ef][ft]*.out"):
    return {file.name: file.read_text() for file in Path("runs").glob(pattern)}


def test_rounds_are_interleaved_after_a_warm_up_and_start_afresh():
    done = wbtrace(*options(), "--fail-on", "worse", status=1)
    result = json.loads(done.stdout)
    assert result["verdict"] == "worse" and result["after"]["runs"] == 4
    warm_up, *rounds = ("".join(pair) for pair in zip(order()[::2], order()[1::2]))
    assert warm_up == "ab" and sorted(rounds) == ["ab", "ab", "ba", "ba"]
    assert len(kept()) == 8 and "round 4 of 4" in done.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["order", "runs"]


def test_an_interrupted_experiment_resumes_and_leaves_no_process():
    words = options(load("b", 5000) + "; if [ -e hold ] && [ $(wc -l <order) -gt 4 ]; then sleep 600 & echo $! >pid; wait; fi")
    Path("hold").touch()
    with subprocess.Popen([WBTRACE, *words], stderr=subprocess.PIPE, text=True) as experiment:
        wait_until(lambda: Path("pid").exists() and Path("pid").read_text())
        experiment.send_signal(signal.SIGINT)
        assert "-o runs resumes" in experiment.communicate()[1]
    assert experiment.returncode == 1
    sleeper = Path("/proc", Path("pid").read_text().strip(), "cwd")
    wait_until(lambda: not sleeper.exists())
    finished = kept()
    assert len(finished) in (2, 3)
    Path("hold").unlink()
    assert f"{len(finished)} of 8 runs are done" in wbtrace(*words).stderr
    assert len(kept()) == 8 and finished.items() <= kept().items()


def test_more_rounds_can_be_added_but_not_another_experiment():
    wbtrace(*options(rounds=1), "--fail-on", "worse", status=125)
    first = kept()
    assert json.loads(wbtrace(*options(rounds=3)).stdout)["before"]["runs"] == 3
    assert len(first) == 2 and first.items() <= kept().items()
    assert "another experiment: its after command" in wbtrace(*options(load("b", 1)), status=1).stderr


@pytest.mark.parametrize("failure, complaint", [
    ("exit 3", "status 3"), ("exit 0", "must print pgbench's output"), ("sleep 600", "longer than --timeout")])
def test_a_broken_run_is_reported_and_the_finished_ones_are_kept(failure, complaint):
    after = f"if [ $(wc -l <order) -ge 4 ]; then echo out of cheese >&2; {failure}; fi; " + load("b", 5000)
    done = wbtrace(*options(after), "--timeout", "3s", "--fail-on", "worse", status=125)
    assert complaint in done.stderr and "| out of cheese" in done.stderr and not done.stdout
    assert {"before-01.out", "after-01.out"} <= kept().keys()
    assert "out of cheese" in kept("broken*.log")["broken1-after-02.log"]


def test_a_command_that_never_worked_can_be_corrected():
    wbtrace(*options("pgbnech"), status=1)
    assert json.loads(wbtrace(*options()).stdout)["verdict"] == "worse"


def test_a_directory_of_someone_elses_is_left_alone():
    Path("runs").mkdir()
    Path("runs/thesis").touch()
    assert "is not empty" in wbtrace(*options(), status=1).stderr
    Path("empty").mkdir()
    Path("link").symlink_to("empty")
    assert "cannot use link" in wbtrace(*options(), "-o", "link/", status=1).stderr
    assert not any(Path("empty").iterdir()) and list(kept("*")) == ["thesis"]


def test_two_settings_of_the_driver():
    result = json.loads(wbtrace("ab", "--no-trace", "--before", "--rate 20", "--after", "--rate 200", "--rounds", 1,
                                "--preset", "rewrite", "--duration", "1s", "--warm-up", 0, "--format", "json").stdout)
    assert result["verdict"] == "inconclusive"
    assert [difference["name"] for difference in result["differences"]] == ["load.rate"]
    assert result["metrics"][0]["name"] == "tps" and result["metrics"][0]["change_percent"] > 0
    assert len(list(Path().glob("ab-*/*.wbt"))) == 2


@pytest.mark.parametrize("words, complaint", [
    ([], "nothing tells the two sides apart"),
    (["--before-kernel", "x"], "go together"),
    (["--before-command", "x", "--after-command", "y", "--preset", "etcd"], "do not apply"),
    (["--after", "--rate 1", "--sysctl", "vm.dirty_ratio=1"], "only for guests"),
    (["--before-kernel", "x", "--after-kernel", "x", "--sysctl", "vm.dirty_ratio"], "NAME=VALUE"),
    (["--no-trace", "--before", "--nonsense", "--after", "--nonsense"], "refused the options"),
])
def test_wrong_usage(words, complaint):
    assert complaint in wbtrace("ab", *words, status=2).stderr


@pytest.mark.parametrize("content, complaint", [
    (None, "cannot find the kernel"), ("\x7fELF", "not an x86 kernel image"), ("!<arch>\ndebian-binary", "dpkg -x")])
def test_what_is_no_kernel_is_refused_and_skipped_by_bisect(content, complaint):
    if content:
        Path("image").write_text(content)
    done = wbtrace("ab", "--before-kernel", "image", "--after-kernel", "image", "--fail-on", "worse", status=125)
    assert complaint in done.stderr and not list(Path().glob("ab-*"))
