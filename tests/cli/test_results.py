"""How much a command says, and where it puts it."""

import json
import os
import pty
import resource
import signal
import subprocess

import pytest
from contract.samples import SMALL_LOAD
from golden import NAMES, trace
from rig import WBTRACE, report_of, wait_until, wbtrace
from sample.reading import flowed

COMPARE = ["compare", "--before", trace("run-unpaced"), "--after", trace("run-paced")]
COMMANDS = {
    "report": ["report", trace("postgres")],
    "compare": COMPARE,
    "tune": "tune --duration 3s --checkpoint-size 1MB".split(),
    "syncbench": "syncbench --no-trace --duration 10ms --repeats 2".split(),
}


def in_terminal(*arguments):
    ours, theirs = pty.openpty()
    with subprocess.Popen([WBTRACE, *arguments], stdout=theirs, env=os.environ | {"COLUMNS": "100", "NO_COLOR": "1"}):
        os.close(theirs)
        text = b""
        with pytest.raises(OSError):
            while True:
                text += os.read(ours, 65536)
    os.close(ours)
    return text.decode().replace("\r\n", "\n")


@pytest.mark.parametrize("name", NAMES)
def test_the_first_screen_has_the_culprit_and_what_to_do(name):
    report, text = report_of(trace(name)), wbtrace("report", trace(name), env=os.environ | {"COLUMNS": "80"}).stdout
    if report["outcome"] == "healthy" and not (report["warnings"] or report["findings"] or report["blind_spots"]):
        assert len(text.splitlines()) == 3 and text.startswith("Healthy: ")
    if not report["incidents"]:
        return
    worst = max(report["incidents"], key=lambda one: (one["storage"] is True, one["worst_ms"]))
    screen = flowed("\n".join(text.splitlines()[:24]))
    assert worst["started_at"][11:19] + " UTC" in screen and "held up" in screen and "because of" in screen
    assert flowed(worst["advice"][0]["action"]) in screen if worst["advice"] else " next " in screen
    assert all(f"[{part['pid']}]" in screen for part in worst["culprits"][:1] if part["pid"])


def test_details_follow_in_a_file_and_on_request():
    stalled, healthy = trace("postgres"), trace("run-paced")
    summary, details = (wbtrace("report", stalled, flag).stdout for flag in ("--summary", "--details"))
    assert "Worst stalls" not in summary and "Worst stalls" in details
    assert (in_terminal("report", stalled), wbtrace("report", stalled).stdout) == (summary, details)
    assert in_terminal("report", stalled, "--details") == details
    assert "Worst stalls" in wbtrace("report", healthy, "--details").stdout


def test_a_title_says_whether_it_was_over():
    def title(name, *options):
        return next(line for line in wbtrace("report", trace(name), *options).stdout.splitlines() if line.startswith("Incident"))

    assert "over after 1 s" in title("run-unpaced")
    assert "UTC, for 1 s (" in title("run-unpaced", "--to", "4s")
    assert "up to the run's end" in title("fsync.ext4")


def test_a_tasks_own_flush_is_called_its_own():
    text = flowed(wbtrace("report", trace("run-paced"), "--details").stdout)
    assert "its own commits: wbt-clients[11722] flushing" in text and "its own flushes: wbt-checkpoint[11725] flushing" in text
    assert "itself" not in text


def test_a_summary_is_the_same_json_without_the_long_lists():
    whole, summary = report_of(trace("postgres")), report_of(trace("postgres"), "--summary")
    assert set(whole) - set(summary) == {"intervals", "stalls", "stall_groups", "processes", "episodes", "checkpoints", "notices"}
    assert (whole["summary"], summary["summary"]) == (False, True)
    assert all(summary[name] == whole[name] for name in ("outcome", "verdict", "run", "advice", "blind_spots"))
    for short, long in zip(summary["incidents"], whole["incidents"], strict=True):
        assert short == long | {"culprits": long["culprits"][:10]}
    assert len(json.dumps(summary)) < len(json.dumps(whole)) / 10


@pytest.mark.parametrize("command", COMMANDS)
def test_o_names_a_new_file_or_standard_output(command, tmp_path):
    def run(path, **options):
        return wbtrace(*COMMANDS[command], "--format", "json", "-o", path, cwd=tmp_path, **options)

    assert run("result").stdout == "" and json.loads(saved := (tmp_path / "result").read_text())["schema"] == 1
    assert json.loads(run("-").stdout)["schema"] == 1
    assert "already exists" in run("result", status=1).stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("result", saved)]


@pytest.mark.parametrize("words", [[*COMMANDS["report"], "--format", form] for form in ("text", "json", "html", "fit")] + [COMPARE])
def test_a_failed_write_leaves_no_file(words, tmp_path):
    done = wbtrace(*words, "-o", tmp_path / "result", status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert "cannot write" in done.stderr and list(tmp_path.iterdir()) == []


def test_report_reads_a_trace_from_a_pipe():
    piped = subprocess.run([WBTRACE, "report", "-"], input=trace("postgres").read_bytes(), capture_output=True, check=True)
    assert piped.stdout.decode() == wbtrace("report", trace("postgres")).stdout
    assert "standard input is not a wbtrace trace" in wbtrace("report", "-", input="text", status=1).stderr
    assert "not both" in wbtrace("report", "-", "--with", "-", input="", status=2).stderr


def test_a_bare_number_stays_seconds_and_warns():
    done = wbtrace("report", trace("postgres"), "--slower-than", "10", "--format", "json")
    assert json.loads(done.stdout)["run"]["slower_than_ms"] == 10_000
    assert "--slower-than 10 means 10 seconds; for milliseconds, write 10ms" in done.stderr
    assert all(wbtrace("report", trace("postgres"), "--slower-than", time).stderr == "" for time in ("10s", "10ms", "0"))


@pytest.mark.parametrize("words", ["record --slower-than 10", "run --slower-than 10", "run --target-latency 10",
                                   "watch --threshold 10", "tune --target-latency 10"])
def test_so_it_does_wherever_milliseconds_are_usual(words, tmp_path):
    assert "means 10 seconds" in wbtrace(*words.split(), "--path", tmp_path / "missing", status=None).stderr


def test_a_file_on_both_sides_warns_under_any_name(tmp_path):
    (tmp_path / "link").symlink_to(trace("run-unpaced"))
    done = wbtrace(*COMPARE, tmp_path / "link", "--format", "json")
    assert "link is on both sides" in done.stderr and any("both sides" in one for one in json.loads(done.stdout)["warnings"])
    assert "given twice" in wbtrace(*COMPARE, trace("run-paced")).stderr
    assert wbtrace(*COMPARE).stderr == ""


def test_the_next_run_names_what_a_killed_one_left(tmp_path):
    def next_run():
        return wbtrace("run", *SMALL_LOAD.split(), "--duration", "100ms", cwd=tmp_path).stderr

    with subprocess.Popen([WBTRACE, "run", *SMALL_LOAD.split()], cwd=tmp_path, stderr=subprocess.DEVNULL) as first:
        try:
            wait_until(lambda: list(tmp_path.glob("*/wal-*")))
            assert "earlier run" not in next_run()
        finally:
            first.send_signal(signal.SIGKILL)
    [left] = tmp_path.iterdir()
    wait_until(lambda: f"rm -r ./{left.name}" in next_run())
    assert left.name in wbtrace(*COMMANDS["syncbench"], cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == [left]
