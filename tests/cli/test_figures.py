"""Figures that are easy to get wrong, each with its right value."""

import json
from datetime import datetime, timedelta

import pytest
from golden import TRACES, trace
from rig import report_of, wbtrace
from sample.reading import NOON, flowed, page_words, progress_log

CALM = [(1000, 4)] * 10


@pytest.fixture
def log(tmp_path):
    def saved(text):
        (tmp_path / "log").write_text(text)
        return tmp_path / "log"

    return saved


def words(*arguments):
    """Of the text, and of the page."""
    return (flowed(wbtrace("report", *arguments).stdout), page_words(wbtrace("report", *arguments, "--format", "html").stdout))


def test_a_spike_has_its_own_rate_and_not_that_of_the_rush_after_it(log):
    path = log(progress_log([*CALM, (0, 0), (1088, 1900), *CALM]))
    report = report_of("--with", path)
    [incident], [episode] = report["incidents"], report["episodes"]
    assert (incident["start_s"], incident["end_s"], incident["lowest_tps"]) == (10, 12, 0)
    assert report["intervals"][episode["worst_interval"]]["tps"] == 0
    for shown in words("--with", path):
        assert "Incident 1: 10 to 12 s" in shown and "fell from 1,000 to 0 tps" in shown and " 1,088" not in shown


def test_a_stall_in_a_transaction_log_begins_in_the_second_where_the_rate_fell():
    report = report_of("--with", TRACES / "postgres.transactions.log")
    incident = next(one for one in report["incidents"] if 1500 < one["worst_ms"] < 1600)
    assert (incident["start_s"], incident["end_s"]) == (3, 5)
    assert incident["lowest_tps"] == report["intervals"][3]["tps"] < 30


@pytest.mark.parametrize("late", [0, 0.003, -0.003, 0.3])
@pytest.mark.parametrize("span", [("3s", "6s"), ("12:00:03", "12:00:06"), ("2025-03-04 13:00:03 CET", "2025-03-04T12:00:06Z"),
                                  ("2025-03-04 07:00:03 America/New_York", "6"), (str(NOON + 3), "5:30:06 PM +05:30"),
                                  ("13:00:03 CET", "13:00:06"), ("Tue Mar  4 12:00:03 UTC 2025", str((NOON + 6) * 1000)),
                                  ("2025-03-04 12:00:03,000", "2025-03-04 12:00:06 +0000 UTC")])
def test_from_and_to_take_the_load_of_their_own_seconds(log, late, span):
    path = log(progress_log([(100 + second, 4) for second in range(10)], late=late))
    report = report_of("--with", path, "--load-start", NOON, "--from", span[0], "--to", span[1])
    assert [interval["tps"] for interval in report["intervals"]] == [103, 104, 105]
    assert report["load"]["transactions"] == 103 + 104 + 105
    assert (report["run"]["start_s"], report["run"]["duration_s"]) == (3, 3)


def test_so_they_do_in_a_trace():
    whole, part = report_of(trace("postgres")), report_of(trace("postgres"), "--from", "3s", "--to", "6s")
    assert [one["tps"] for one in part["intervals"]] == [one["tps"] for one in whole["intervals"][3:6]]
    assert part["load"]["transactions"] == round(sum(one["tps"] for one in part["intervals"]))


def test_a_range_that_cuts_into_a_stall_is_not_healthy():
    assert report_of(trace("run-unpaced"), "--from", "3.7s", "--to", "5.5s")["outcome"] == "stalled"


@pytest.mark.parametrize("name", ["postgres", "postgres-sessions", "postgres-neighbour", "postgres-frozen", "background.ext4"])
def test_no_second_of_an_incident_is_healthy_by_itself(name):
    whole = report_of(trace(name))
    for spike in (one for one in whole["intervals"] if one["spike"]):
        part = report_of(trace(name), "--from", f"{spike['start_s']}s", "--to", f"{spike['end_s']}s")
        assert len(part["intervals"]) == len(part["incidents"]) == 1
        assert bool(part["incidents"][0]["culprits"]) == bool(spike["culprit"])
    for incident in whole["incidents"]:
        shown = datetime.fromisoformat(incident["started_at"])
        assert report_of(trace(name), "--from", f"{shown:%T}", "--to", f"{shown + timedelta(seconds=1):%T}")["incidents"]


def test_a_time_of_day_is_sought_in_a_long_log(log):
    path = log("".join(f"progress: {NOON + 60 * minute}.000 s, {minute}.0 tps, lat 1.000 ms stddev 1.000\n" for minute in range(1, 1500)))
    assert [one["tps"] for one in report_of("--with", path, "--from", "03:00", "--to", "03:02")["intervals"]] == [901, 902]


def test_the_time_that_a_report_shows_finds_its_incident():
    for zone in ("UTC", "Asia/Kolkata", "America/Los_Angeles", "-03:00"):
        text = wbtrace("report", trace("postgres"), f"--timezone={zone}").stdout
        _, _, day, time, name, *_ = next(line for line in text.splitlines() if line.startswith("Incident 3")).split()
        [incident] = report_of(trace("postgres"), f"--timezone={zone}", "--from", time)["incidents"]
        assert incident["started_at"] == "2026-12-26T11:10:46Z"
    assert (day, time, name) == ("2026-12-26", "08:10:46", "-03,")


def test_a_time_of_day_goes_across_midnight(log):
    path = log(progress_log([(100 + second, 4) for second in range(10)], start=NOON + 12 * 3600 - 5))
    report = report_of("--with", path, "--from", "23:59:58", "--to", "00:00:02")
    assert [interval["tps"] for interval in report["intervals"]] == [103, 104, 105, 106]


@pytest.mark.parametrize("options, status, said", [
    (["--from", "14:02"], 1, "from 2026-12-26 11:10:37 UTC to 2026-12-26 11:10:53 UTC"),
    (["--to", "11:00"], 1, "nothing lies between"),
    (["--from", "11:10:45", "--to", "11:10:40"], 2, "--to must be later"),
    (["--from", "11:10:45 CST"], 2, "not a time zone with one meaning"),
    (["--from", "11:10:75"], 2, "is not a time"),
    (["--from", "2026-02-30 11:10"], 2, "is not a time"),
    (["--timezone", "Mars/Olympus"], 2, "--timezone"),
])
def test_a_time_that_does_not_fit_is_explained(options, status, said):
    assert said in wbtrace("report", trace("postgres"), *options, status=status).stderr


def test_a_load_without_dates_takes_no_time_of_day(log):
    assert "--load-start" in wbtrace("report", "--with", log(progress_log(CALM)), "--from", "12:00", status=2).stderr


def test_an_excerpt_is_as_long_as_its_own_lines(log):
    path = log(progress_log(CALM[:5], start=868))
    run = report_of("--with", path)["run"]
    assert (run["start_s"], run["duration_s"]) == (868, 5)
    text, page = words("--with", path)
    assert "868 to 873 s" in wbtrace("report", "--with", path, "--to", "100s", status=1).stderr
    assert "868 to 873 s" in text and page.count("wbtrace 5 s") == 1 and " min" not in page


def test_a_checkpoint_that_has_not_reached_its_sync_shows_none(tmp_path):
    path = tmp_path / "run.wbt"
    wbtrace("run", "--no-trace", "--data-size", "8MB", "--wal-sync-method", "none", "--duration", "2s", "--pacing", "postgres",
            "--checkpoint-interval", "1min", "--first-checkpoint", "1s", "-o", path, cwd=tmp_path)
    assert [one["finished"] for one in report_of(path)["checkpoints"]] == [False]
    text, page = words(path)
    assert "unfinished" in text and "sync 0" not in text
    assert "unfinished" in page and "Write phase" in page and "Sync phase" not in page


def test_a_latency_above_every_call_is_explained():
    for shown in words(trace("postgres-sessions")):
        assert "A transaction took 2 s, as it can wait for several calls, for locks" in shown
    text, page = words(trace("run-unpaced"))
    assert "the longest flush of the log took 385 ms. A transaction took 850 ms, as it can wait" in text
    assert "385 ms 850 ms A transaction took 850 ms" in page
    assert all("A transaction took" not in shown for shown in words(trace("postgres")))


def test_time_lost_is_the_clients_and_background_work_stands_apart():
    report = report_of(trace("run-unpaced"))
    [incident] = report["incidents"]
    [clients] = incident["held_up"]
    assert clients["comm"] == "wbt-clients" and incident["lost_ms"] == clients["ms"] < 0.5 * report["waited_ms"]
    text, page = words(trace("run-unpaced"))
    assert "time lost 882 ms" in text and "clients other tasks" in text
    assert "882 ms" in page and "Of clients Of other tasks" in page
    assert "lost" not in words(trace("run-paced"))[1]


def test_a_culprit_that_waits_too_is_not_among_those_who_lost_time():
    incident = report_of(trace("postgres-sessions"))["incidents"][0]
    assert [row["pid"] for row in incident["held_up"] if row["is_culprit"]] == [incident["culprits"][0]["pid"]]
    assert incident["lost_ms"] == pytest.approx(sum(row["ms"] for row in incident["held_up"] if not row["is_culprit"]), abs=0.01)
    assert incident["in_words"].startswith("Held up 4 sessions")


def test_a_headline_leads_with_the_mean_where_only_that_differs(tmp_path):
    for side, ms in (("before", 6), ("after", 5)):
        (tmp_path / side).write_text(f"transaction type: simple\nlatency average = {ms} ms\ntps = 1000\n")
    assert wbtrace("compare", "--before", "before", "--after", "after", cwd=tmp_path).stdout.startswith("Inconclusive: latency mean -16.7%")


def test_a_headline_leads_with_what_changed(tmp_path):
    for side, p99 in (("before", 10), ("after", 30)):
        for run in range(4):
            document = {"schema": 1, "run": {"duration_s": 10}, "intervals": [],
                        "load": {"tps": 1000 + run, "transactions": 10000, "latency_ms": {"p99": p99 + run / 100}}}
            (tmp_path / f"{side}{run}").write_text(json.dumps(document))
    for runs in ("0", "*"):
        text = wbtrace("compare", "--before", *tmp_path.glob(f"before{runs}"), "--after", *tmp_path.glob(f"after{runs}")).stdout
        assert text.split(": ")[1].startswith("latency p99 +200%")
