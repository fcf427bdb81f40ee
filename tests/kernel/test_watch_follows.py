"""watch beside a server, and as servers and file systems come and go."""

import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from rig import MemoryDisk, Postgres, SlowDisk, run, wait_until
from rig.left_on import left_on, queries_in, running, stalled_update
from rig.postgres_versions import VERSIONS
from servers import redis
from servers.stage import Scene, free_ports

pytestmark = pytest.mark.root


@pytest.mark.parametrize("version", VERSIONS)
def test_the_path_alone_gives_roles_statements_checkpoints_and_a_linked_wal(tmp_path, version):
    with SlowDisk() as disk, SlowDisk() as wal_disk, Postgres(disk.path, version=version) as server:
        server.control("stop")
        run("mv", server.data / "pg_wal", wal_disk.path)
        (server.data / "pg_wal").symlink_to(wal_disk.path / "pg_wal")
        server.control("start")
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


@pytest.mark.parametrize("version", VERSIONS)
def test_a_server_that_starts_later_and_again_is_followed(tmp_path, version):
    def held():
        return len(list(Path(f"/proc/{watch.pid}/fd").iterdir())), len(list(Path(f"/proc/{watch.pid}/task").iterdir()))

    with SlowDisk() as disk, left_on(tmp_path, "--path", disk.path, "--after", "1s") as watch:
        with Postgres(disk.path, version=version) as server:
            watch.wait_for("recording anew, because PostgreSQL")
            files, threads = held()
            server.control("restart", "-o", "-c max_wal_size=777MB")
            watch.wait_for("recording anew, because PostgreSQL has started", 2)
            stalled_update(server, disk)
            report = watch.report()
            assert held()[0] <= files + 3 and held()[1] <= threads + 1
    assert "UPDATE orders SET n = ?" in queries_in(report)
    assert report["run"]["settings"]["postgres.max_wal_size"] == "777MB"
    assert len(report["checkpoints"]) == 1


def test_a_new_tablespaces_disk_is_traced(tmp_path):
    with SlowDisk() as disk, SlowDisk() as other, Postgres(disk.path) as server, left_on(tmp_path, "--path", server.data) as watch:
        run("install", "-d", "-o", "postgres", other.path / "space")
        server.sql(f"CREATE TABLESPACE space LOCATION '{other.path}/space'")
        watch.wait_for("recording anew, because the tablespaces")
        assert f"{other.path}/space" in [system["path"] for system in watch.report()["run"]["file_systems"]]


def test_a_server_that_is_seen_before_it_has_opened_its_files_is_described_once_it_has(tmp_path):
    client, peer = (f"http://127.0.0.1:{port}" for port in free_ports(2))
    with SlowDisk(mib_per_s=1024) as disk, left_on(tmp_path, "--path", disk.path) as watch, ExitStack() as undo:
        run("fsfreeze", "-f", disk.path)
        try:
            undo.enter_context(running("etcd", "--data-dir", disk.path / "etcd", "--snapshot-count", 4242, "--listen-peer-urls", peer,
                                       "--listen-client-urls", client, "--advertise-client-urls", client))
            time.sleep(1)
        finally:
            run("fsfreeze", "-u", disk.path)
        wait_until(lambda: watch.report()["run"]["settings"].get("etcd.snapshot_count") == "4242")


def test_another_server_is_followed_across_a_restart_under_one_name(tmp_path):
    with ExitStack() as undo:
        scene = Scene(undo, None, None)
        watch = undo.enter_context(left_on(tmp_path, "--path", scene.path))
        scene.disk.set(flush_us=20_000)
        for appendfsync in ("everysec", "always"):
            server = redis.start(scene, 1, appendfsync=appendfsync)
            server.save()
            wait_until(lambda: watch.report()["run"]["settings"].get("redis.appendfsync") == appendfsync)
            pid = server.info()["process_id"]
            server.shutdown(nosave=True)
            wait_until(lambda: not Path(f"/proc/{pid}/cwd").exists())
        assert not [name for name in watch.report()["run"]["settings"] if name.startswith("redis-2")]


@pytest.mark.parametrize("beneath", ["", "volume"])
def test_a_file_system_that_is_mounted_later_is_traced_and_can_be_unmounted(tmp_path, beneath):
    with MemoryDisk(size_mib=128) as outer, SlowDisk(flush_us=50_000) as disk:
        point = outer.path / "data" / beneath
        point.mkdir(parents=True)
        with left_on(tmp_path, "--path", outer.path / "data") as watch:
            run("mount", disk.device, point)
            try:
                watch.wait_for(f"recording anew, because a file system was mounted at {point}")
                run("dd", "if=/dev/zero", f"of={point}/file", "count=1", "conv=fsync")
                report = watch.report()
            finally:
                run("umount", point)
        assert len(watch.said("recording anew")) == 1
    assert ("dd", f"{point}/file") in {(stall["comm"], stall["path"]) for stall in report["stalls"]}
    assert report["blind_spots"] == []
