"""`report --with`, and other tools' output in `compare`."""

import gzip
import json
import shutil
from datetime import datetime, timezone
from pathlib import Path

import pytest
from golden import trace
from rig import ROOT, report_of, run, wbtrace
from sample.reading import flowed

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
    assert "Incident 1: 9 to 10 s, over after 1 s\n" in text and "outside any checkpoint" not in text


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


def slow_sync(end: float, took: str) -> str:
    when = datetime.fromtimestamp(end, timezone.utc).isoformat()
    return json.dumps(dict(level="warn", ts=when, caller="wal/wal.go:1", msg="slow fdatasync", took=took)) + "\n"


def incidents(report):
    return [(each["started_at"], each["worst_ms"], each["storage"]) for each in report["incidents"]]


def test_a_servers_log_alone_gives_incidents(tmp_path):
    log = saved(tmp_path, "log", slow_sync(NOON + 3, "1.5s") + slow_sync(NOON + 6, "2s") + slow_sync(NOON + 60, "1.25s"))
    report = report_of("--with", log, "--with", saved(tmp_path, "copy", log.read_text()))
    assert report["outcome"] == "stalled" and len(report["notices"]) == 3
    assert incidents(report) == [("2025-03-04T12:00:01.500Z", 2000, True), ("2025-03-04T12:00:58.750Z", 1250, True)]
    assert len(report_of("--with", log, "--from", "30s")["incidents"]) == 1
    for form in ("text", "html"):
        assert "slow fdatasync of its WAL: 1.25 s" in flowed(wbtrace("report", "--with", log, "--format", form).stdout)


def test_a_quiet_log_clears_nothing(tmp_path):
    report = report_of("--with", saved(tmp_path, "log", "1:M 04 Mar 2025 12:00:00.000 * Ready to accept connections\n"))
    assert (report["outcome"], report["incidents"], report["advice"]) == ("unknown", [], [])
    assert "Redis" in report["verdict"]


def test_a_log_without_a_zone_claims_none(tmp_path):
    log = saved(tmp_path, "log", "2025-03-04 12:00:05.000000 W | wal: sync duration of 2s, expected less than 1s\n")
    assert incidents(report_of("--with", log)) == [("2025-03-04T12:00:03", 2000, True)]
    assert incidents(report_of("--with", log, "--log-timezone", "+02:00")) == [("2025-03-04T10:00:03Z", 2000, True)]
    assert "--log-timezone" in wbtrace("report", trace("fsync.ext4"), "--with", log, status=2).stderr


def test_a_log_confirms_a_loads_spike(tmp_path):
    report = report_of("--with", saved(tmp_path, "load", progress(NOON, {10, 40})),
                       "--with", saved(tmp_path, "log", slow_sync(NOON + 10.1, "1.2s")))
    assert (report["outcome"], [each["storage"] for each in report["incidents"]]) == ("stalled", [True, None])


def test_a_log_confirms_a_traced_incident_and_never_adds_one(tmp_path):
    alone = report_of(trace("fsync.ext4"))
    start, first = alone["run"]["start_unix_s"], alone["incidents"][0]
    report = report_of(trace("fsync.ext4"), "--with", saved(tmp_path, "log", slow_sync(start + first["end_s"], "1s")))
    assert incidents(report) == incidents(alone) and report["warnings"] == alone["warnings"]
    assert [notice["kind"] for notice in report["incidents"][0]["notices"]] == ["wal_sync"]

    healthy = trace("run-paced")
    log = saved(tmp_path, "log", slow_sync(report_of(healthy)["run"]["start_unix_s"] + 2, "1s"))
    report = report_of(healthy, "--with", log)
    assert report["outcome"] == report_of(healthy)["outcome"] and "no incident matches" in report["warnings"][0]
    assert "is not used" in report_of(healthy, "--with", saved(tmp_path, "old", slow_sync(NOON, "1s")))["warnings"][0]


@pytest.mark.parametrize("text, rule, value", [
    ("2025-03-04 12:00:00 UTC [7] LOG:  checkpoints are occurring too frequently (10 seconds apart)\n"
     "2025-03-04 12:00:08 UTC [7] LOG:  checkpoint complete: wrote 9 buffers (1.0%); 0 WAL file(s) added; write=7.0 s, sync=0.1 s, "
     "total=7.1 s; sync files=1, longest=0.1 s, average=0.1 s; distance=131072 kB, estimate=131072 kB\n",
     "postgres.max_wal_size", "'8GB'"),
    ("2025-03-04T12:00:00Z 0 [Warning] [MY-014089] [InnoDB] Redo log writer is waiting for a new redo log file. Consider increasing "
     "innodb_redo_log_capacity. The current log capacity is 1073741824 bytes.\n", "mysql.redo_log", "capacity = 4294967296"),
    ("1:M 04 Mar 2025 12:00:00.000 * Background saving started by pid 2\n"
     "1:M 04 Mar 2025 12:00:05.000 * Asynchronous AOF fsync is taking too long\n", "redis.incremental_fsync", "fsync yes"),
    ("2025/03/04-12:00:00.000000 7 [WARN] [default] Stopping writes because we have 3 immutable memtables (waiting for flush), "
     "max_write_buffer_number is set to 3\n2025/03/04-12:00:02.000000 8 [default] Level summary: \n", "rocksdb.memtables", "number=12"),
    ("2025/03/04-12:00:00.000000 7 Options.level0_stop_writes_trigger: 10\n"
     "2025/03/04-12:00:01.000000 7 [WARN] [default] Stopping writes because we have 10 level-0 files\n"
     "2025/03/04-12:00:02.000000 8 [default] compacted to: \n", "rocksdb.level0", "stop_writes_trigger=40"),
])
def test_a_servers_own_warning_brings_advice_with_a_value(tmp_path, text, rule, value):
    advice, = report_of("--with", saved(tmp_path, "log", text))["advice"]
    assert advice["rule"] == rule and value in advice["line"]


def test_a_checkpoints_unknown_times_are_not_zero(tmp_path):
    log = saved(tmp_path, "log", """\
2025-03-04 12:00:00.000 UTC [7] LOG:  checkpoint starting: time
2025-03-04 12:01:30.500 UTC [7] LOG:  checkpoint complete: wrote 1 buffers (0.1%); write=0.250 s, sync=0.250 s, total=90.500 s
2025-03-04 12:05:00.000 UTC [7] LOG:  checkpoint starting: time
2025-03-04 12:05:02.000 UTC [7] LOG:  checkpoint complete: wrote 1 buffers (0.1%); write=1.500 s, sy>
2025-03-04 12:10:00.000 UTC [7] LOG:  checkpoint starting: time
""")
    report = report_of("--with", log)
    assert [(row["write_s"], row["sync_s"], row["total_s"]) for row in report["checkpoints"]] == [
        (0.25, 0.25, 90.5), (1.5, None, 2), (None, None, None)]
    assert report["verdict"].startswith("Unknown: a checkpoint took 90.5 s, 90 s of it outside")
    assert " 0 ms" not in wbtrace("report", "--with", log).stdout


def test_a_growing_lag_is_no_spike_but_a_stall_within_it_is(tmp_path):
    def load(stalled):
        return saved(tmp_path, "load", "".join(
            f"progress: {second}.0 s, {0 if second == stalled else 900}.0 tps, lat {600 * second + 5}.0 ms stddev 170.0, "
            f"lag {600 * second}.0 ms\n" for second in range(1, 31)))

    report = report_of("--with", load(None))
    assert not spikes(report) and "cannot keep the rate" in report["verdict"]
    assert [spike["end_s"] for spike in spikes(report_of("--with", load(20)))] == [20]


def test_redaction_leaves_nothing_of_a_line(tmp_path):
    log = saved(tmp_path, "secret.log", "Mar 04 12:00:00 secret etcd[1]: 2025-03-04 12:00:05.000000 W | etcdserver: read-only range "
                'request "key:secret" took too long (2s) to execute\n2025-03-04 12:00:06 UTC [7] secret LOG:  checkpoint starting: secret\n')
    for form in ("text", "json", "html"):
        shown = wbtrace("report", "--with", log, "--log-timezone", "UTC", "--redact", "--format", form).stdout
        assert "slow to apply a request" in shown and "secret" not in shown


def test_gzip_is_read_whole_or_refused(tmp_path):
    packed = gzip.compress(slow_sync(NOON, "2s").encode() * 9000) + gzip.compress(slow_sync(NOON + 60, "3s").encode())
    file = tmp_path / "log.1.gz"
    file.write_bytes(packed)
    assert [worst for _, worst, _ in incidents(report_of("--with", file))] == [2000, 3000]
    for content, words in ((packed[:-9], "cut short"), (packed[:40] + bytes(99), "gzip file"),
                           (gzip.compress(b"\n" + bytes(1 << 20)) * 100, "200 times its size")):
        file.write_bytes(content)
        assert words in wbtrace("report", "--with", file, status=1).stderr


@pytest.mark.skipif(not shutil.which("fio"), reason="needs fio")
def test_fios_summary_and_json_give_the_syncs(tmp_path):
    both = run("fio", "--name=job", "--size=128k", "--rw=write", "--fdatasync=1", "--output-format=json,normal", cwd=tmp_path).stdout
    start, end = both.index("{\n"), both.index("\n}\n") + 3
    files = saved(tmp_path, "json", both[start:end]), saved(tmp_path, "text", both[:start] + both[end:])
    p99 = pytest.approx(json.loads(both[start:end])["jobs"][0]["sync"]["lat_ns"]["percentile"]["99.000000"] / 1e6, rel=0.25, abs=0.001)
    for file in files:
        assert report_of("--with", file)["syncs"]["latency_ms"]["p99"] == p99
    compared = json.loads(wbtrace("compare", "--before", files[0], "--after", files[1], "--format", "json").stdout)
    assert [(row["before"], row["after"]) for row in compared["metrics"] if row["name"] == "sync_p99"] == [(p99, p99)]


def test_pg_test_fsyncs_table_is_for_compare(tmp_path):
    before = saved(tmp_path, "before", "        fdatasync      400.000 ops/sec    2500 usecs/op\n")
    after = saved(tmp_path, "after", "        fdatasync      800,000 ops/sec    1250 usecs/op\n")
    metric, = json.loads(wbtrace("compare", "--before", before, "--after", after, "--format", "json").stdout)["metrics"]
    assert (metric["name"], metric["before"], metric["after"]) == ("fdatasync 1x8kB buffered.ops_per_s", pytest.approx(400), pytest.approx(800))
    assert "wbtrace compare" in wbtrace("report", "--with", before, status=1).stderr


def test_a_write_error_in_a_log_is_not_passed_over(tmp_path):
    (tmp_path / "log").write_text("71:M 04 Mar 2025 10:15:42.118 # Error writing to the AOF file: Input/output error\n")
    assert "Data may be lost" in " ".join(wbtrace("report", "--with", tmp_path / "log").stdout.split())


def test_a_page_cleaner_that_wrote_nothing_does_not_blame_storage(tmp_path):
    (tmp_path / "log").write_text("2025-03-04T10:15:42.118203Z 0 [Note] InnoDB: page_cleaner: 1000ms intended loop took 900000ms. "
                                  "The settings might not be optimal. (flushed=0 and evicted=0, during the time.)\n")
    assert report_of("--with", tmp_path / "log")["outcome"] == "unknown"
