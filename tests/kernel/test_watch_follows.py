"""watch beside a server, and as servers and file systems come and go."""

import subprocess
import time
from contextlib import contextmanager

import pytest
from rig import Postgres, SlowDisk, run
from rig.left_on import left_on
from rig.postgres_versions import VERSIONS

pytestmark = pytest.mark.root


def stalled_update(server, disk):
    """Has the disk hold up a statement's commit, and then a checkpoint."""
    server.sql("CREATE TABLE IF NOT EXISTS orders AS SELECT 1 AS n")
    disk.set(flush_us=700_000)
    server.sql("UPDATE orders SET n = 42")
    disk.set(flush_us=1000)
    server.sql("CHECKPOINT")
    time.sleep(1)


def queries_in(report):
    return {stall["session"]["query"] for stall in report["stalls"] if stall["role"] == "backend" and stall["session"]}


@pytest.mark.parametrize("version", VERSIONS)
def test_the_path_alone_gives_roles_statements_checkpoints_and_a_linked_wal(tmp_path, version):
    with SlowDisk() as disk, SlowDisk() as wal_disk, Postgres(disk.path, version=version) as server:
        server.as_owner("pg_ctl", "stop", "--wait", "-D", server.data)
        run("mv", server.data / "pg_wal", wal_disk.path)
        (server.data / "pg_wal").symlink_to(wal_disk.path / "pg_wal")
        server.as_owner("pg_ctl", "start", "--wait", "-D", server.data, "-l", server.log)
        with left_on(tmp_path, "--path", server.data) as watch:
            stalled_update(server, wal_disk)
            report = watch.report()
    assert any(query.startswith("UPDATE orders") for query in queries_in(report))
    assert any(str(wal_disk.path) in stall["path"] for stall in report["stalls"] if stall["path"])
    assert len(report["checkpoints"]) == 1


def test_records_options_apply(tmp_path):
    with SlowDisk() as disk, Postgres(disk.path) as server:
        with left_on(tmp_path, "--postgres", server.data, "--no-statements", "--no-psql", "--exact") as watch:
            stalled_update(server, disk)
            report = watch.report()
        assert watch.said("--no-psql was given")
    assert queries_in(report) == {None}
