"""Who sent a checkpoint's bytes, with and without checkpoint_flush_after, against pgbench's own log."""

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
