"""From a spike to a statement, on PostgreSQL with probes and without."""

import json
import signal
import statistics
import subprocess
import time
from contextlib import contextmanager

import pytest
from rig import Postgres, SlowDisk, blamed_ms, report_of, run, wait_until, wbtrace
from rig.disk import dirty_limit
from rig.postgres_versions import VERSIONS

pytestmark = pytest.mark.root

FAST = 4 << 30


@pytest.fixture(scope="module", params=VERSIONS)
def server(request):
    with SlowDisk(mib_per_s=4096) as disk, Postgres(disk.path, version=request.param, autovacuum="off", min_wal_size="1GB",
                                                    max_parallel_workers_per_gather=0, shared_buffers="256MB") as running:
        running.disk = disk
        run(*running.command("pgbench", "-iq", "-s", 2))
        running.sql("CREATE ROLE etl LOGIN SUPERUSER; ALTER ROLE etl SET work_mem = '96kB'")
        running.sql("CREATE TABLE orders AS SELECT n, repeat('x', 200) pad FROM generate_series(1, 200000) n")
        running.sql("VACUUM FREEZE")
        yield running


@contextmanager
def slow(server, mib_per_s):
    server.sql("CHECKPOINT")
    run("sync", "-f", server.data)
    server.disk.set(bytes_per_s=mib_per_s << 20)
    try:
        yield
    finally:
        server.disk.server.send_signal(signal.SIGCONT)
        server.disk.set(bytes_per_s=FAST)


def nightly(server, statement):
    """The command of a session that prints its pid, then runs the statement."""
    return ["env", "PGAPPNAME=nightly", *server.command("psql", "-XAtq", "-U", "etl", "-c", "SELECT pg_backend_pid()", "-c", statement)]


def evict(server):
    # Or the scan would clean up after earlier tests, and write a log of its own.
    server.sql("VACUUM FREEZE orders")
    file = server.data / server.sql("SELECT pg_relation_filepath('orders')")
    server.as_owner("pg_ctl", "restart", "--wait", "-D", server.data, "-l", server.log)
    run("dd", f"if={file}", "iflag=nocache", "count=0")


def beside_pgbench(server, tmp_path, statement, *bench, options=()):
    """Runs the statement 3 s into a load. Returns its session's pid and the report."""
    load = server.command("pgbench", "-n", "-c", 4, "-R", 100, "-P", 1, "-T", 8, "-l", f"--log-prefix={tmp_path}/tx", *bench)
    with subprocess.Popen(["sh", "-c", 'sleep 4; exec "$@"', "sh", *nightly(server, statement)], stdout=subprocess.PIPE) as job:
        wbtrace("record", "--postgres", server.data, "-o", tmp_path / "run.wbt", *options, "--", *load)
        return int(job.stdout.readline()), report_of(tmp_path / "run.wbt")


def worst(report):
    return max(report["incidents"], key=lambda incident: incident["worst_ms"])


def assert_held_up_as_pgbench_saw(report, incident, tmp_path):
    rows = [[int(field) for field in line.split()] for log in tmp_path.glob("tx.*") for line in log.open()]
    ends_and_ms = [(row[4] + row[5] / 1e6 - report["run"]["start_unix_s"], (row[2] - row[6]) / 1000) for row in rows]
    usual_ms = statistics.median(ms for _, ms in ends_and_ms)
    excess_ms = sum(ms - usual_ms for end, ms in ends_and_ms if incident["start_s"] <= end <= incident["end_s"] + ms / 1000)
    clients = [row for row in incident["held_up"] if row["session"] and row["session"]["application"] == "pgbench"]
    assert len(clients) == 4 and sum(row["ms"] for row in clients) == pytest.approx(excess_ms, rel=0.25)


def test_a_flush_of_the_log_is_put_down_to_the_statement_that_produced_it(server, tmp_path):
    with slow(server, 40):
        pid, report = beside_pgbench(server, tmp_path, "UPDATE orders SET n = n + 7654321 WHERE pad <> 'secret' AND n % 8 = 0", "-N")
    incident = worst(report)
    assert blamed_ms(incident["culprits"], pid=pid) > 0.7 * blamed_ms(incident["culprits"])
    assert incident["culprits"][0]["inferred"] and incident["culprits"][0]["session"] == {
        "user": "etl", "database": "postgres", "application": "nightly", "query": "UPDATE orders SET n = n + ? WHERE pad <> ? AND n % ? = ?",
        "settings": {"work_mem": "96kB"}}
    assert_held_up_as_pgbench_saw(report, incident, tmp_path)
    assert blamed_ms(report["blame"], pid=pid) < 0.7 * blamed_ms(report["blame"])
    assert "log_wait" in {stall["call"] for stall in report["stalls"]}
    assert "secret" not in json.dumps(report) and "7654321 " not in json.dumps(report)
    redacted = json.dumps(report_of(tmp_path / "run.wbt", "--redact"))
    assert not [word for word in ("UPDATE", "nightly", '"etl"') if word in redacted]


def test_a_read_belongs_to_the_session_that_wanted_it(server, tmp_path):
    evict(server)
    with slow(server, 20):
        pid, report = beside_pgbench(server, tmp_path, "SELECT count(*) FROM orders", "-N", "-M", "prepared")
    incident = worst(report)
    assert blamed_ms(incident["culprits"], pid=pid, detail="read", relation="orders") > 0.7 * blamed_ms(incident["culprits"])
    assert incident["culprits"][0]["session"]["query"] == "SELECT count(*) FROM orders"
    assert {row["role"] for row in incident["held_up"]} == {"backend"}
    assert incident["held_up"][0]["session"]["query"] == "END;"
    assert_held_up_as_pgbench_saw(report, incident, tmp_path)


def test_a_row_lock_with_no_io_in_it_is_elsewhere_and_its_holder_is_named(server, tmp_path):
    pid, report = beside_pgbench(server, tmp_path, "UPDATE pgbench_branches SET bbalance = 0; SELECT pg_sleep(2)", options=["--no-statements"])
    incident = worst(report)
    assert report["outcome"] == "elsewhere" and not incident["culprits"]
    assert {(row["behind"]["pid"], row["behind"]["role"]) for row in incident["held_up"]} == {(pid, "backend")}
    assert {row["lock"] for row in incident["held_up"]} <= {"Lock:transactionid", "Lock:tuple"}
    assert incident["held_up"][0]["behind"]["session"] == {"user": "etl", "database": "postgres", "application": "nightly", "query": None,
                                                           "settings": {"work_mem": "96kB"}}
    assert_held_up_as_pgbench_saw(report, incident, tmp_path)


def test_a_wait_for_a_lock_that_times_out_is_no_all_clear(server):
    with subprocess.Popen(nightly(server, "BEGIN; LOCK pgbench_branches; SELECT pg_sleep(4)"), stdout=subprocess.DEVNULL):
        wait_until(lambda: server.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == "1")
        waiter = server.command("psql", "-Xqc", "SET lock_timeout = '1.5s'", "-c", "TABLE pgbench_branches")
        report = json.loads(wbtrace("record", "--postgres", server.data, "--format", "json", "--", *waiter, status=1).stdout)
    (row,) = worst(report)["held_up"]
    assert (report["outcome"], row["lock"], row["behind"], row["session"]["query"]) == ("elsewhere", "Lock:relation", None, "TABLE pgbench_branches")


@pytest.mark.parametrize("cached", [True, False])
def test_sessions_that_were_stalled_before_the_trace_are_named(server, cached):
    with slow(server, 100), subprocess.Popen(server.command("pgbench", "-nN", "-c", 4, "-T", 2), stdout=subprocess.DEVNULL):
        wait_until(lambda: server.sql("SELECT count(*) FROM pg_stat_activity WHERE query = 'END;'") != "0")
        run("dd", f"if={server.data}/PG_VERSION", *([] if cached else ["iflag=nocache", "count=0"]))
        server.disk.server.send_signal(signal.SIGSTOP)
        try:
            time.sleep(0.3)
            report = json.loads(wbtrace("record", "--postgres", server.data, "--duration", "2s", "--format", "json", timeout=60).stdout)
        finally:
            server.disk.server.send_signal(signal.SIGCONT)
    incident = worst(report)
    assert incident["culprits"][0]["cause"] == "device"
    assert [row["session"]["application"] for row in incident["held_up"] if row["ms"] > 1500] == ["pgbench"] * 4
    assert cached or any("could not be read in time" in line for line in report["run"]["limitations"])


def test_advice_cites_a_roles_own_setting(server, tmp_path):
    with slow(server, 20), dirty_limit(server.disk.path, 8):
        _, report = beside_pgbench(server, tmp_path, "SELECT count(*) FROM (SELECT * FROM orders ORDER BY pad, -n OFFSET 0) sorted", "-N")
    assert "work_mem is 96kB for that role or database" in json.dumps(report["advice"])
