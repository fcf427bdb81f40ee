"""Text, JSON, CSV and the page agree on every incident, whatever the run and the options."""

import csv
import io
import json
import random
import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from golden import NAMES, trace
from rig import ROOT, report_of, wbtrace
from sample.reading import NOON, flowed, page_words, progress_log


def random_trace(dice, _, name):
    length = report_of(trace(name), "--summary")["run"]["duration_s"]
    start = dice.choice([0, 0, dice.uniform(0, length / 3)])
    return [trace(name), "--from", f"{start:.3f}s", *dice.choice([[], [], ["--redact"], ["--slower-than", "200ms"]])]


def random_log(dice, folder, _):
    seconds = []
    for _ in range(dice.randint(1, 12)):
        seconds += [(dice.gauss(900, 30), 4)] * dice.randint(4, 30)
        seconds += [(0, 0)] * dice.randint(0, 2) + [(dice.uniform(50, 1500), dice.uniform(80, 3000))]
    (folder / "log").write_text(progress_log(seconds, start=NOON + dice.uniform(0, 86400)))
    return ["--with", folder / "log"]


def server_logs(*_):
    return ["--with", ROOT / "tests/data/logs/servers.log"]


def tells_ms(words, ms):
    return any(float(number) * (1000 if unit == "s" else 1) == pytest.approx(ms, rel=0.006)
               for number, unit in re.findall(r"([\d.]+) (ms|s)\b", words))


def told_in_text(text):
    """By number: its story, and its row of the list."""
    told = {}
    for paragraph in text.split("\n\n"):
        if story := re.match(r"Incident (\d+): ", paragraph):
            told.setdefault(int(story[1]), []).append(flowed(paragraph))
        elif paragraph.startswith("Incidents\n"):
            for number, row in re.findall(r"(?ms)^ {0,3}(\d+)  (.*?)(?=^ {0,3}\d+  |\Z)", paragraph):
                told.setdefault(int(number), []).append(flowed(row))
    return told


def told_in_page(page):
    table = re.search(r'(?s)<div id="incidents">(.*?)</div>', page)[1]
    told = {int(words.split()[0]): [words] for words in map(page_words, re.findall(r"(?s)<tr><td.*?</tr>", table))}
    for story in map(page_words, re.findall(r'(?s)<section class="card story">(.*?)(?:<details>|</section>)', page)):
        told[int(re.match(r"Incident (\d+)", story)[1])].append(story)
    return told


CASES = [(random_trace, name) for name in NAMES] + [(random_log, seed) for seed in range(12)] + [(server_logs, 0)]


@pytest.mark.parametrize("make, seed", CASES, ids=lambda value: getattr(value, "__name__", None))
def test_the_formats_agree_on_every_incident(make, seed, tmp_path):
    dice = random.Random(seed)
    zone = dice.choice(["Etc/UTC", "Europe/Berlin", "Asia/Kolkata"])
    arguments = [*make(dice, tmp_path, seed), "--timezone", zone]

    def output(form, *more):
        return wbtrace("report", *arguments, "--format", form, *more).stdout

    report, text, page = json.loads(output("json")), output("text"), output("html")
    seconds, rows = (list(csv.DictReader(io.StringIO(output("csv", *more)))) for more in ([], ["--summary"]))
    assert {(row["outcome"], row["verdict"]) for row in rows} == {(report["outcome"], report["verdict"])}
    rows = [row for row in rows if row["incident"]]
    in_text, in_page = told_in_text(text), told_in_page(page)
    data = re.search(r'(?s)id="data">(.*?)</script>', page)
    marks = {one["number"]: one for one in json.loads(data[1])["incidents"]} if data else None

    assert flowed(text).startswith(report["verdict"]) and report["verdict"] in page_words(page)
    numbers = set(range(1, report["incident_count"] + 1))
    assert numbers == set(in_text) == set(in_page) == {int(row["incident"]) for row in rows}
    assert not seconds or numbers == {int(row["incident"]) for row in seconds if row["incident"]} == set(marks)
    for number, (incident, row) in enumerate(zip(report["incidents"], rows), 1):
        start, end, worst_ms = incident["start_s"], incident["end_s"], incident["worst_ms"]
        assert (float(row["start_s"]), float(row["end_s"])) == pytest.approx((start, end), abs=0.001)
        assert row["started_at"] == incident["started_at"] and row["because_of"] in incident["in_words"]
        assert float(row["worst_ms"] or 0) == pytest.approx(worst_ms or 0, abs=0.001)
        advice = incident["advice"][0]["action"] if incident["advice"] else ""
        assert row["advice"].removeprefix("'") == advice
        if top := next(iter(incident["culprits"]), None):
            assert (row["culprit_cause"], row["culprit_pid"]) == (top["cause"], str(top["pid"] or ""))
            assert not top["pid"] or f"[{top['pid']}]" in row["because_of"]

        began = datetime.fromisoformat(incident["started_at"])
        date = f"{began.astimezone(ZoneInfo(zone)):%F %T %Z}" if began.tzinfo else f"{began:%F %T}"
        for words in in_text[number] + in_page[number]:
            assert date in words
            assert not worst_ms or tells_ms(words, worst_ms)
            assert row["because_of"] in words or not (report["run"]["traced"] or incident["storage"])
            assert not words.startswith("Incident") or advice in words
            for tps in re.findall(r"(?:lowest|fell from \S+ to) (\S+) tps", words):
                assert float(tps.replace(",", "")) == pytest.approx(incident["lowest_tps"], abs=0.51)
        if not seconds:
            continue
        own = [one for one in seconds if one["incident"] == str(number)]
        assert (float(own[0]["start_s"]), float(own[-1]["end_s"])) == pytest.approx((start, end), abs=0.001)
        assert {(one["incident_worst_ms"], one["incident_because_of"]) for one in own} == {(row["worst_ms"], row["because_of"])}
        assert (marks[number]["start"], marks[number]["end"]) == pytest.approx((start, end), abs=0.001)
        if incident["lowest_tps"] is not None:
            [marked] = [one for one in own if float(one["start_s"]) < marks[number]["at"] < float(one["end_s"])]
            assert float(marked["tps"]) == min(float(one["tps"]) for one in own if one["spike"] == "1" and one["tps"])
            assert float(marked["tps"]) == pytest.approx(incident["lowest_tps"], abs=0.001)
