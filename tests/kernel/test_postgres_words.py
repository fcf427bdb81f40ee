"""What `record --postgres` learns from the server itself: checkpoints, names and settings, also in a container."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager

import pytest
from rig import MemoryDisk, Postgres, report_of, run, wait_until, wbtrace
from rig.postgres import bindir_of
from rig.postgres_versions import VERSIONS, needs
from rig.recording import recording

pytestmark = pytest.mark.root

FILL = "AS SELECT n FROM generate_series(1, 20000) n"


@pytest.fixture(scope="module", params=VERSIONS)
def server(request):
    with MemoryDisk(1024) as disk, Postgres(disk.path, version=request.param, autovacuum="off", log_checkpoints="on",
                                            log_min_duration_statement=0, work_mem="5MB") as running:
        yield running


def tracing(server, **more):
    # So that every file that is synced shows in the report.
    return recording(server.data, "--postgres", server.data, "--slower-than", "1us", **more)


def glance(data, *options):
    return json.loads(wbtrace("record", "--postgres", data, "--format", "json", *options, "--", "true").stdout)["run"]


def settings_in(run_facts):
    return {name.removeprefix("postgres."): value for name, value in run_facts["settings"].items() if name.startswith("postgres.")}


def relations_in(report):
    return {stall["relation"] for stall in report["stalls"]}


def postmaster_of(server):
    return int((server.data / "postmaster.pid").read_text().split()[0])


@contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@contextmanager
def session(server):
    """A connection that stays open. The function returns once the statement has ended."""
    with subprocess.Popen(server.command("psql", "-XAtq", "-v", "ON_ERROR_STOP=1"), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as psql:
        def execute(statement):
            print(f"{statement};\n\\echo done", file=psql.stdin, flush=True)
            assert psql.stdout.readline() == "done\n"
        yield execute


def test_checkpoints_agree_with_the_servers_log(server, tmp_path):
    server.sql(f"CREATE TABLE logged {FILL}")
    with tracing(server, trace=tmp_path / "run.wbt") as trace:
        server.sql("CHECKPOINT")
        server.sql("UPDATE logged SET n = -n; SELECT pg_sleep(0.1)")
        server.sql("CHECKPOINT")
    logged = report_of(trace.trace, "--with", server.log)["checkpoints"]
    assert len(trace.report["checkpoints"]) == len(logged) == 2
    for ours, theirs in zip(trace.report["checkpoints"], logged):
        for field in ("start_s", "write_s", "sync_s", "end_s"):
            assert ours[field] == pytest.approx(theirs[field], abs=0.05), field
        assert ours["bytes"] == pytest.approx(theirs["bytes"], rel=0.05) and ours["bytes"] > 0


def test_a_checkpoint_under_way_is_approximate_and_the_next_is_its_own(server):
    server.sql(f"CREATE TABLE spread {FILL}")
    begun = server.log.read_text().count("checkpoint starting")
    with subprocess.Popen(server.command("psql", "-Xqc", "SELECT pg_backup_start('slowly')"), stdout=subprocess.DEVNULL):
        wait_until(lambda: server.log.read_text().count("checkpoint starting") > begun)
        with tracing(server) as trace:
            server.sql("CHECKPOINT")
    first, second = trace.report["checkpoints"]
    assert first["approximate"] and first["finished"] and first["bytes"] is None
    assert second["finished"] and second["start_s"] >= first["end_s"] and second["bytes"] is not None


def test_checkpoints_and_names_are_followed_across_a_restart(server):
    with tracing(server) as trace:
        server.as_owner("pg_ctl", "restart", "--wait", "-D", server.data, "-l", server.log)
        server.sql(f"CREATE TABLE reborn {FILL}; SELECT pg_sleep(0.5)")
        server.sql("CHECKPOINT")
    (synced,) = [stall for stall in trace.report["stalls"] if (stall["relation"], stall["call"]) == ("reborn", "fsync")]
    last = trace.report["checkpoints"][-1]
    assert last["finished"] and last["sync_start_s"] <= synced["start_s"] + 0.05 and synced["start_s"] <= last["end_s"]


def test_a_standby_has_restartpoints_and_names(server):
    with MemoryDisk(512) as disk, Postgres(disk.path, primary=server, version=server.version, log_checkpoints="off") as standby:
        with tracing(standby) as trace:
            server.sql(f"CREATE TABLE replayed {FILL}")
            server.sql("CHECKPOINT")
            written = server.sql("SELECT pg_current_wal_flush_lsn()")
            wait_until(lambda: standby.sql(f"SELECT pg_last_wal_replay_lsn() >= '{written}'") == "t")
            standby.sql("CHECKPOINT")
            # With nothing new to start from, this one is skipped.
            standby.sql("CHECKPOINT")
    (restartpoint,) = trace.report["checkpoints"]
    assert restartpoint["finished"] and restartpoint["bytes"] > 500_000
    assert "replayed" in relations_in(trace.report)


def test_a_table_is_named_once_it_is_committed_though_it_is_dropped_later(server):
    def questions():
        return server.log.read_text().count(f"(1663, {number})")

    with tracing(server) as trace, session(server) as execute:
        execute(f"BEGIN; CREATE TABLE fleeting {FILL}")
        number = max(int(path.name) for path in (server.data / "base/5").iterdir() if path.name.isdigit())
        server.sql("CHECKPOINT")
        wait_until(questions)
        execute("COMMIT")
        asked = questions()
        wait_until(lambda: questions() > asked, timeout=60)
        # Between questions it has no connection, and so no lock or snapshot.
        wait_until(lambda: server.sql("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'wbtrace'") == "0")
        execute("DROP TABLE fleeting")
    assert "fleeting" in relations_in(trace.report)


def test_the_last_look_up_names_what_a_new_database_holds(server):
    odd = "host=x 'y' \\z"
    with tracing(server) as trace:
        server.sql(f'CREATE DATABASE "{odd}"')
        run(*server.command("psql", "-Xq", "-c", "CREATE SCHEMA s", "-c", 'CREATE TABLE s."a b|c" (n int PRIMARY KEY, t text)',
                            "-c", """INSERT INTO s."a b|c" SELECT 1, string_agg(md5(n::text), '') FROM generate_series(1, 1000) n""",
                            "-c", "CHECKPOINT")[:-1], env={**os.environ, "PGDATABASE": odd})
    server.sql(f'DROP DATABASE "{odd}"')
    assert {"s.a b|c", "s.a b|c_pkey", "TOAST of s.a b|c"} <= relations_in(trace.report)


def test_settings_are_those_in_force_and_without_a_connection_those_of_the_files(server):
    server.sql("ALTER SYSTEM SET work_mem = '7MB'")
    server.sql("ALTER SYSTEM SET backend_flush_after = 32")
    server.sql("ALTER ROLE postgres SET app.password = 'secret'")
    server.sql("ALTER ROLE postgres SET maintenance_work_mem = '1GB'")
    unloaded, from_files = settings_in(glance(server.data)), glance(server.data, "--no-psql")
    server.sql("SELECT pg_reload_conf()")
    wait_until(lambda: server.sql("SHOW work_mem") == "7MB")
    loaded = glance(server.data)
    assert unloaded["work_mem"] == "5MB" and "backend_flush_after" not in unloaded
    assert settings_in(from_files)["work_mem"] == "7MB"
    assert any("settings are from the server's files" in line for line in from_files["limitations"])
    assert settings_in(loaded).items() >= {"work_mem": "7MB", "backend_flush_after": "256kB"}.items()
    assert not any("settings" in line for line in loaded["limitations"])
    # The tracer's own login has these, but the server does not.
    assert "maintenance_work_mem" not in settings_in(loaded) and "secret" not in json.dumps(loaded)


def test_a_server_that_does_not_answer_is_traced_and_has_one_question_at_a_time(server):
    def questions():
        return run("pgrep", "-x", "psql", "-P", trace.process.pid, status=None).stdout.split()

    with session(server) as execute:
        execute("BEGIN; END")
        with stopped(postmaster_of(server)), tracing(server) as trace:
            execute(f"CREATE TABLE unanswered {FILL}; CHECKPOINT")
            wait_until(questions)
            first = questions()
            execute("DO $$ BEGIN PERFORM pg_sleep(2); END $$")
            assert questions() == first and len(first) == 1
    facts = trace.report["run"]
    assert any("settings are from the server's files" in line and "did not answer" in line for line in facts["limitations"])
    assert "shared_buffers" in settings_in(facts) and len(trace.report["checkpoints"]) == 1
    assert not os.path.exists(f"/proc/{first[0]}")


def test_it_does_not_queue_for_a_locked_catalog_and_names_come_once_that_is_free(server):
    with session(server) as execute:
        execute(f"CREATE TABLE earlier {FILL}; BEGIN; LOCK pg_class")
        with tracing(server) as trace:
            assert "canceling statement due to lock timeout" in server.log.read_text()
            execute("COMMIT; CHECKPOINT")
    assert "earlier" in relations_in(trace.report)


# A root of its own, with the machine's programs. None of its other paths, nor its user, exists outside.
CONTAINER = """
mount -t tmpfs -o mode=755 tmpfs $TOP/root && cd $TOP/root
mkdir -p proc dev tmp etc/pg/conf.d run/pg old
show() { mkdir -p .$2; mount --rbind $1 .$2; }
show /usr /usr; show $PREFIX $PREFIX; show $TOP/pg /srv/pg; show $FAR/wal /srv/wal; show $FAR/space /srv/space; show /dev /dev
for folder in bin sbin lib lib64; do ln -s usr/$folder $folder; done
mount -t proc proc proc
pivot_root . old && umount --lazy /old
chown 54321 /run/pg /srv/pg /srv/wal /srv/space
echo dba:x:54321:54321::/:/bin/sh >/etc/passwd
printf '%s\\n' "listen_addresses = ''" "unix_socket_directories = '$SOCKET'" "include_dir '/etc/pg/conf.d'" >/etc/pg/real.conf
ln -s /etc/pg/real.conf /etc/pg/postgresql.conf
echo "commit_delay = 17" >/etc/pg/conf.d/1.conf
exec setpriv --reuid 54321 --regid 54321 --clear-groups sh -ec "
    $PREFIX/bin/initdb --no-sync --auth=peer --locale=C -D /srv/pg/data --waldir /srv/wal
    exec $PREFIX/bin/postgres -D /srv/pg/data -c config_file=/etc/pg/postgresql.conf"
"""


# A relative socket directory starts at the data directory.
@pytest.mark.parametrize("version, socket", [pytest.param(15, ".", marks=needs(15)), pytest.param(18, "/run/pg", marks=needs(18))])
def test_a_cluster_in_a_container_is_read_in_its_own_root(version, socket, tmp_path):
    with MemoryDisk(512) as disk, MemoryDisk(512) as far, (tmp_path / "log").open("w") as log:
        for folder in (disk.path / "root", disk.path / "pg", far.path / "wal", far.path / "space"):
            folder.mkdir()
        data, bindir = disk.path / "pg/data", bindir_of(version)
        places = {"TOP": disk.path, "FAR": far.path, "PREFIX": bindir.parent, "SOCKET": socket, "PATH": os.environ["PATH"]}
        with subprocess.Popen(["unshare", "--mount", "--pid", "--kill-child", "bash", "-ec", CONTAINER], env=places, stdout=log, stderr=log) as container:
            try:
                wait_until(lambda: "ready to accept" in (tmp_path / "log").read_text() or container.poll() is not None)
                assert container.poll() is None, (tmp_path / "log").read_text()
                postmaster = int(run("pgrep", "-P", container.pid).stdout)
                psql = ["nsenter", "-t", postmaster, "-m", "-p", "-S", 54321, "-G", 54321, bindir / "psql", "-Xq", "-d", "postgres",
                        "-h", os.path.join("/srv/pg/data", socket), "-v", "ON_ERROR_STOP=1", "-c"]
                run(*psql, "CREATE TABLESPACE far LOCATION '/srv/space'")
                from_files = glance(data, "--no-psql")
                with recording(data, "--postgres", data, "--slower-than", "1us") as trace:
                    run(*psql, f"CREATE TABLE inside TABLESPACE far {FILL}", "-c", "CHECKPOINT")
            finally:
                for child in run("pgrep", "-P", container.pid, status=None).stdout.split():
                    os.kill(int(child), signal.SIGKILL)
    facts = trace.report["run"]
    assert settings_in(from_files)["commit_delay"] == settings_in(facts)["commit_delay"] == "17"
    assert not [line for line in facts["limitations"] if "settings" in line or "leads nowhere" in line]
    assert str(far.path) in {system["mount_point"] for system in facts["file_systems"]}
    files = {(stall["path"].rsplit("/", 1)[0], stall["file_kind"]) for stall in trace.report["stalls"] if stall["path"]}
    assert (str(far.path / "wal"), "WAL") in files
    assert "inside" in relations_in(trace.report) and len(trace.report["checkpoints"]) == 1
