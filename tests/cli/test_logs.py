"""`report --with`, without a trace."""

import json
import shutil
from pathlib import Path

import pytest
from rig import ROOT, report_of, run, wbtrace

PROGRESS_2015 = ROOT / "tests/data/logs/pgbench-2015-progress.txt"
NOON = 1741089600


def spikes(report):
    return [interval for interval in report["intervals"] if interval["spike"]]


def saved(folder: Path, name: str, text: str) -> Path:
    (folder / name).write_text(text)
    return folder / name


def progress(start: int, stalled: set[int]) -> str:
    return "".join(
        f"progress: {start + second}.0 s, " + ("0.0 tps, lat -nan ms stddev -nan\n" if second in stalled
                                               else "900.0 tps, lat 4.000 ms stddev 1.000\n")
        for second in range(1, 61)
    )


SERVER_LOG = """\
2025-03-01 07:00:00.000 CET [7] LOG:  checkpoint starting: time
2025-03-01 07:00:01.000 CET [7] LOG:  checkpoint complete: wrote 1 buffers (0.1%); write=0.5 s, sync=0.5 s, total=1.0 s
2025-03-04 13:00:05.000 CET [7] LOG:  checkpoint starting: wal
2025-03-04 13:00:28.000 CET [7] LOG:  checkpoint complete: wrote 128 buffers (1%); write=20.0 s, sync=3.0 s, total=23.0 s
"""


def test_second_871_is_the_only_spike_clean_or_pasted(tmp_path):
    quoted = "".join(f"> > {line}\r\n" + ("> Look at this one.\r\n>\r\n" if "871" in line else "")
                     for line in PROGRESS_2015.read_text().splitlines())
    mail = saved(tmp_path, "mail.txt", f"On Monday you wrote:\r\n{quoted}\r\n-- \r\nregards\r\n")
    clean, pasted = report_of("--with", PROGRESS_2015), report_of("--with", mail)
    assert [(spike["end_s"], spike["tps"]) for spike in spikes(clean)] == [(871, 497)]
    assert pasted["intervals"] == clean["intervals"]
    text = wbtrace("report", "--with", "-", input=mail.read_text()).stdout
    assert "871 s" in text and "wbtrace record" in text


def test_each_spike_gets_its_checkpoint_phase(tmp_path):
    files = ["--with", saved(tmp_path, "load", progress(NOON, {10, 27, 45})), "--with", saved(tmp_path, "log", SERVER_LOG)]
    report = report_of(*files)
    assert [(spike["end_s"], spike["checkpoint_phase"]) for spike in spikes(report)] == [(10, "write"), (27, "sync"), (45, None)]
    assert [(row["start_s"], row["write_s"], row["sync_s"], row["bytes"]) for row in report["load"]["checkpoints"]] == [
        (5, 20, 3, 1 << 20)
    ]
    text = wbtrace("report", *files).stdout
    assert all(words in text for words in ("write phase", "sync phase", "outside any checkpoint"))


def test_without_the_servers_log_nothing_is_said_of_checkpoints(tmp_path):
    text = wbtrace("report", "--with", saved(tmp_path, "load", progress(0, {10}))).stdout
    assert "\n  10 s " in text and "outside any checkpoint" not in text


def test_a_load_without_dates_asks_for_its_start(tmp_path):
    files = ["--with", saved(tmp_path, "load", progress(0, {27})), "--with", saved(tmp_path, "log", SERVER_LOG)]
    assert "--load-start" in wbtrace("report", *files, status=2).stderr
    assert [spike["checkpoint_phase"] for spike in spikes(report_of(*files, "--load-start", "2025-03-04 12:00:00 UTC"))] == ["sync"]


def test_a_summary_gives_the_totals(tmp_path):
    summary = saved(tmp_path, "out", "duration: 10 s\nlatency average = 2.5 ms\ntps = 812.5 (without initial connection time)\n")
    load = report_of("--with", summary)["load"]
    assert (load["tps"], load["latency_ms"]["mean"], load["latency_ms"]["p99"]) == (812.5, 2.5, None)


def test_a_file_of_another_kind_is_named(tmp_path):
    done = wbtrace("report", "--with", saved(tmp_path, "notes\x1b[2J", "hello\n"), status=1)
    assert "notes\\x1b[2J holds no lines" in done.stderr and not done.stdout


@pytest.mark.skipif(not shutil.which("fio"), reason="needs fio")
def test_fios_log_agrees_with_its_own_summary(tmp_path):
    done = run("fio", "--name=job", "--size=1M", "--rw=randwrite", "--write_lat_log=job", "--output-format=json", cwd=tmp_path)
    theirs = json.loads(done.stdout)["jobs"][0]["write"]["lat_ns"]
    ours = report_of("--with", tmp_path / "job_lat.1.log")["load"]
    assert ours["transactions"] == theirs["N"]
    assert ours["latency_ms"]["mean"] == pytest.approx(theirs["mean"] / 1e6, abs=0.001)
