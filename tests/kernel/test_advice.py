"""Takes the report's advice, and sees the stall shrink in pgbench's own log."""

import shlex
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from rig import Postgres, SlowDisk, report_of, run, wbtrace

pytestmark = pytest.mark.root

MIB_PER_S = 25
# A row fills a page, so the table is 39 MiB and rewriting it logs next to nothing.
TABLES = """CREATE TABLE counter AS SELECT 0 AS n;
    CREATE TABLE big WITH (fillfactor = 10) AS SELECT 0 AS n, repeat('x', 700) FROM generate_series(1, 5000);
    CHECKPOINT"""
# 62 MiB at half of the disk's speed.
BULK_LOAD = """CREATE UNLOGGED TABLE bulk WITH (fillfactor = 10) AS
    SELECT repeat('x', 700), CASE WHEN i % 100 = 0 THEN pg_sleep(0.06)::text END FROM generate_series(1, 8000) i"""


@dataclass
class Outcome:
    worst_ms: float
    advice: dict[str, str]
    report: dict


class Bench:
    """pgbench commits 50 times a second on the slow disk while something else happens."""

    def __init__(self, disk, server, folder):
        self.disk, self.server, self.folder = disk, server, folder
        (folder / "commit.sql").write_text("UPDATE counter SET n = n + 1;")
        self.runs = 0

    def psql(self, statement):
        return shlex.join(self.server.command("psql", "-Xq", "-c", statement))

    def set(self, assignment):
        name, value = assignment.split("=")
        self.server.sql(f"ALTER SYSTEM SET {name} = '{value}'")
        self.server.sql("SELECT pg_reload_conf()")

    @contextmanager
    def stopped(self):
        self.disk.set(bytes_per_s=1 << 30)
        self.server.as_owner("pg_ctl", "stop", "-D", self.server.data)
        yield self.server.data
        self.server.as_owner("pg_ctl", "start", "-D", self.server.data, "-l", self.server.log)

    def run(self, disturbance, seconds, prepare="SELECT 1", mib_per_s=MIB_PER_S):
        self.runs += 1
        trace, log = self.folder / f"{self.runs}.wbt", f"log{self.runs}"
        self.disk.set(bytes_per_s=1 << 30)
        self.server.sql("CHECKPOINT")
        self.server.sql(prepare)
        run("sync", "-f", self.disk.path)
        self.disk.set(bytes_per_s=mib_per_s << 20)
        pgbench = self.server.command("pgbench", "-nlf", "commit.sql", "-R", 50, "-T", seconds, "--log-prefix", log)
        script = f"{shlex.join(pgbench)} & sleep 0.5; {disturbance} && wait $!"
        wbtrace("record", "--postgres", self.server.data, "-o", trace, "--", "sh", "-c", script, cwd=self.folder)
        rows = [line.split() for line in next(self.folder.glob(f"{log}.*")).read_text().splitlines()]
        # The seventh column is the time spent behind earlier transactions.
        worst_ms = max(int(row[2]) - int(row[6]) for row in rows) / 1000
        report = report_of(trace)
        advice = {piece["action"]: piece["evidence"] for piece in report["advice"]}
        return Outcome(worst_ms, advice, report)


@pytest.fixture
def bench(tmp_path):
    # The server starts no work of its own, and spreads a checkpoint over 4 s.
    settings = dict(autovacuum="off", bgwriter_lru_maxpages=0, full_page_writes="off", wal_init_zero="off",
                    checkpoint_timeout="400s", checkpoint_completion_target=0.01)
    with SlowDisk(mib_per_s=1024) as disk, Postgres(disk.path, **settings) as server:
        server.sql(TABLES)
        yield Bench(disk, server, tmp_path)
        disk.set(bytes_per_s=1 << 30)


def assert_it_helped(action, before, after):
    print(f"{action}: worst commit {before.worst_ms:.0f} ms before, {after.worst_ms:.0f} ms after")
    assert before.worst_ms > 500
    assert after.worst_ms < before.worst_ms / 2
    assert action not in after.advice


def spread_checkpoint(bench):
    modern = int(bench.server.sql("SHOW server_version_num")) >= 150000
    start = "pg_backup_start('x')" if modern else "pg_start_backup('x', false, false)"
    return bench.run(bench.psql(f"SELECT {start}"), 6, prepare="UPDATE big SET n = n + 1")


def test_checkpoint_flush_after(bench):
    action = "checkpoint_flush_after=256kB"
    # A backup is the way to start a spread checkpoint, and it pads the current WAL segment.
    with bench.stopped() as data:
        bench.server.as_owner("pg_resetwal", "--wal-segsize=1", data)
    bench.set("checkpoint_flush_after=0")
    before = spread_checkpoint(bench)
    assert next(iter(before.advice)) == action
    assert "checkpoint_flush_after is 0" in before.advice[action]
    bench.set(action)
    after = spread_checkpoint(bench)
    assert_it_helped(action, before, after)

    [unpaced], [paced] = before.report["checkpoints"], after.report["checkpoints"]
    assert unpaced["written_by"]["fsync"] == pytest.approx(39 << 20, rel=0.1)
    assert unpaced["written_by"]["sync_file_range"] == 0
    assert unpaced["worst_commit_ms"] == pytest.approx(before.worst_ms, rel=0.3)
    assert paced["written_by"]["sync_file_range"] == pytest.approx(39 << 20, rel=0.1)
    assert paced["written_by"]["fsync"] < 2 << 20


def bulk_load(bench):
    """The disk's dirty limit drops at its end, so that the kernel starts writing at a known moment."""
    bench.disk.limit_dirty(1024)
    trigger = f"echo {16 << 20} >/sys/block/{bench.disk.name}/bdi/max_bytes"
    more = bench.psql("INSERT INTO bulk SELECT * FROM bulk LIMIT 200")
    return bench.run(f"{bench.psql(BULK_LOAD)} && {trigger} && {more}", 8, prepare="DROP TABLE IF EXISTS bulk")


def test_backend_flush_after(bench):
    action = "backend_flush_after=256kB"
    before = bulk_load(bench)
    assert "backend_flush_after is 0, the default" in before.advice[action]
    bench.set(action)
    assert_it_helped(action, before, bulk_load(bench))


def test_a_neighbour_that_writes_out_as_it_goes(bench):
    copy = f"dd if=/dev/zero of={bench.disk.path}/copy bs=1M count=40 conv=fsync"
    before = bench.run(copy, 3)
    [action] = [action for action in before.advice if action.startswith("have dd ") and "O_DIRECT" in action]
    assert_it_helped(action, before, bench.run(f"{copy} oflag=direct", 3))


def test_a_neighbour_that_syncs_only_its_own_file(bench):
    write = f"cd {bench.disk.path}; dd if=/dev/zero of=scratch bs=1M count=40; echo 1 >state"
    action = "have sync fsync its own files instead of calling syncfs"
    before = bench.run(f"{write}; sync -f state", 3)
    assert action in before.advice
    (bench.disk.path / "scratch").unlink()
    assert_it_helped(action, before, bench.run(f"{write}; sync state", 3))


def immediate_checkpoint(bench):
    # Its flushes are paced, so the stall is only as long as the disk's queue. A slower disk makes that plain.
    return bench.run(bench.psql("CHECKPOINT"), 5, prepare="UPDATE big SET n = n + 1", mib_per_s=MIB_PER_S // 2)


def test_the_log_on_its_own_disk(bench):
    action = "move pg_wal to a disk of its own"
    before = immediate_checkpoint(bench)
    assert action in before.advice
    assert "checkpoint_flush_after=256kB" not in before.advice
    # This disk goes when the first does, after the server has stopped.
    other = bench.disk.undo.enter_context(SlowDisk(mib_per_s=1024))
    with bench.stopped() as data:
        run("mv", data / "pg_wal", other.path)
        (data / "pg_wal").symlink_to(other.path / "pg_wal")
    run("sync", "-f", other.path)
    other.set(bytes_per_s=MIB_PER_S << 20)
    assert_it_helped(action, before, immediate_checkpoint(bench))
