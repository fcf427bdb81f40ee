"""Incidents and controls on real servers. scripts/servers runs the rest of them."""

from contextlib import ExitStack

import pytest
from rig.recording import recording
from servers import CASES, redis
from servers.stage import Scene, advice_in, faults_of_answer, faults_of_cure, stage

pytestmark = pytest.mark.root

# What each server's own files say.
SETTINGS = {
    "redis-rewrite": {"redis.appendfsync": "always", "redis.aof-rewrite-incremental-fsync": "no"},
    "mariadb-small-redo-log": {"mysql.innodb_log_file_size": "8M", "mysql.innodb_flush_log_at_trx_commit": "2"},
    "mysql-small-redo-capacity": {"mysql.innodb_redo_log_capacity": "8M", "mysql.log": "followed"},
    "rocksdb-flush": {"rocksdb.write_buffer_size": "33554432", "rocksdb.log": "followed"},
    "etcd-defrag": {"etcd.election_timeout": "3000"},
    "mongodb-checkpoint": {"mongodb.syncdelay": "11"},
    "sqlite-checkpoint": {"sqlite.page_size": "4096", "sqlite.journal_mode": "wal"},
    "postgresql-unlogged-load": {"postgres.full_page_writes": "off", "postgres.found": "unasked"},
}
# These cures help tenfold, so that a busy machine cannot hide it.
CURED = {"any-syncfs", "etcd-defrag", "mariadb-small-redo-log", "rocksdb-write-stop", "sqlite-large-transaction"}


def installed(name):
    return pytest.param(name, marks=pytest.mark.skipif(not CASES[name].is_installed, reason=f"needs {CASES[name].needs}"))


@pytest.mark.parametrize("name", [installed(name) for name, case in CASES.items() if case.in_ci])
def test_the_answer_is_right(name):
    case, before = CASES[name], stage(name)
    assert faults_of_answer(case, before.report) == []
    assert len(before.report["advice"]) <= 3
    assert SETTINGS.get(name, {}).items() <= before.report["run"]["settings"].items()
    assert "hunter2" not in str(before.report)
    if name in CURED:
        after = stage(name, advice_in(case, before.report)["line"] or "")
        assert faults_of_cure(before.figures, after.figures) == []


def test_watch_tells_a_foreground_save_from_a_childs():
    with ExitStack() as undo:
        scene = Scene(undo, None, None)
        server = redis.start(scene, 30, appendonly="no")
        scene.disk.set(bytes_per_s=25 << 20)
        with recording(scene.path, command="watch") as watched:
            server.save()
    assert [piece["rule"] for piece in watched.report["advice"]] == ["redis.bgsave"]
