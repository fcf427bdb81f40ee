"""PostgreSQL, which `--path` alone finds."""

import shlex
from pathlib import Path
from typing import Any

import psycopg2  # type: ignore[import]
from rig import Postgres, SlowDisk, run
from rig.postgres import bindir_of

from .clients import Request
from .stage import Scene, cases_of

case = cases_of("PostgreSQL 15", bindir_of(15) / "postgres")

# The server starts no work of its own.
QUIET: dict[str, Any] = dict(autovacuum="off", bgwriter_lru_maxpages=0, full_page_writes="off", wal_init_zero="off", min_wal_size="32MB",
             max_parallel_maintenance_workers=0, max_parallel_workers_per_gather=0)
# A row fills a page, so the table is 39 MiB and rewriting it logs next to nothing.
BIG = "CREATE TABLE big WITH (fillfactor = 10) AS SELECT 0 AS n, repeat('x', 700) FROM generate_series(1, 5000)"
ORDERS = "CREATE TABLE orders AS SELECT g AS id, md5(g::text) AS k, repeat('x', 180) AS pad FROM generate_series(1, 200000) g"


class Shop:
    def __init__(self, scene: Scene, *tables: str, **settings: Any) -> None:
        self.scene = scene
        self.server = scene.undo.enter_context(Postgres(scene.path, version=15, **{**QUIET, **settings}))
        self.sql("CREATE TABLE counter AS SELECT 0 AS n", *tables, "CHECKPOINT")
        if (scene.line or "").startswith("ALTER"):
            self.sql(*(scene.line or "").split("; "))

    def sql(self, *statements: str) -> None:
        run(*self.server.command("psql", "-Xq", "-v", "ON_ERROR_STOP=1", *(word for each in statements for word in ("-c", each))))

    def job(self, statement: str) -> None:
        """With the advice that is for its session."""
        self.sql(*[line for line in [self.scene.line or ""] if line.startswith("SET")], statement)

    def clients(self) -> list[Request]:
        connection = psycopg2.connect(host=str(self.server.socket), user="postgres")
        self.scene.undo.callback(connection.close)
        connection.autocommit = True
        return [lambda _: connection.cursor().execute("UPDATE counter SET n = n + 1")]

    def while_stopped(self, script: str) -> None:
        self.server.as_owner("pg_ctl", "stop", "-D", self.server.data)
        run("sh", "-ec", script, user="postgres", cwd="/")
        self.server.as_owner("pg_ctl", "start", "-D", self.server.data, "-l", self.server.log)

    def with_small_segments(self) -> None:
        """A backup is the way to start a spread checkpoint, and it pads the current WAL segment."""
        self.while_stopped(f"{self.server.bindir}/pg_resetwal --wal-segsize=1 {self.server.data}")

    def checkpoint(self, spread: bool, mib_per_s: int = 25) -> None:
        self.with_small_segments()
        self.sql("UPDATE big SET n = n + 1")
        self.scene.measure(self.clients(), lambda: self.sql(f"SELECT pg_backup_start('x', {not spread})"), mib_per_s, seconds=8)

    def backup(self, target: Path, *options: str) -> None:
        self.server.as_owner("pg_basebackup", "-h", self.server.socket, "-c", "fast", "-X", "none", "-D", target, *options)


@case("postgres.checkpoint_flush_after", "checkpoint")
def unpaced_checkpoint(scene: Scene) -> None:
    """A spread checkpoint of 39 MiB, unpaced"""
    Shop(scene, BIG, checkpoint_flush_after=0, checkpoint_timeout="400s", checkpoint_completion_target=0.01).checkpoint(spread=True)


@case("postgres.spread_checkpoint", "checkpoint")
def immediate_checkpoint(scene: Scene) -> None:
    """An immediate checkpoint of 39 MiB"""
    Shop(scene, BIG, checkpoint_timeout="800s", checkpoint_completion_target=0.01).checkpoint(spread=scene.cured, mib_per_s=12)


@case("postgres.checkpoint_completion_target", "checkpoint")
def hurried_checkpoint(scene: Scene) -> None:
    """A checkpoint of 39 MiB, spread over 0.6 s"""
    Shop(scene, BIG, checkpoint_timeout="30s", checkpoint_completion_target=0.02).checkpoint(spread=True, mib_per_s=12)


@case("postgres.move_wal", "checkpoint")
def checkpoint_beyond_the_disk(scene: Scene) -> None:
    """A checkpoint of 78 MiB in 27 s, on a disk of 3 MiB/s"""
    other = scene.undo.enter_context(SlowDisk(mib_per_s=1024))
    shop = Shop(scene, BIG, "INSERT INTO big SELECT * FROM big", checkpoint_timeout="30s")
    if scene.line:
        shop.while_stopped(f"mv {shop.server.data}/pg_wal {other.path} && ln -s {other.path}/pg_wal {shop.server.data}/pg_wal")
        run("sync", "-f", other.path)
        other.set(bytes_per_s=3 << 20)
    shop.checkpoint(spread=True, mib_per_s=3)


@case("postgres.max_wal_size", "checkpoint")
def frequent_checkpoints(scene: Scene) -> None:
    """Checkpoints that 4 MiB of WAL force"""
    shop = Shop(scene, BIG)
    shop.with_small_segments()
    if not scene.line:
        shop.sql("ALTER SYSTEM SET min_wal_size = '2MB'", "ALTER SYSTEM SET max_wal_size = '4MB'", "SELECT pg_reload_conf()")
    step = "UPDATE big SET n = n + 1; SELECT pg_logical_emit_message(true, 'x', repeat('x', 300000)), pg_sleep(0.3)"
    scene.measure(shop.clients(), lambda: shop.sql(*[step] * 10), seconds=8)


@case("postgres.backend_flush_after", in_ci=True)
def unlogged_load(scene: Scene) -> None:
    """Writeback of a 62 MiB load without WAL"""
    shop = Shop(scene)
    scene.disk.limit_dirty(1024)

    def load() -> None:
        shop.sql("CREATE UNLOGGED TABLE bulk WITH (fillfactor = 10) AS SELECT repeat('x', 700), "
                 "CASE WHEN i % 100 = 0 THEN pg_sleep(0.06)::text END FROM generate_series(1, 8000) i")
        # So that the kernel starts writing at a known moment.
        Path("/sys/block", scene.disk.name, "bdi/max_bytes").write_text(str(16 << 20))
        shop.sql("INSERT INTO bulk SELECT * FROM bulk LIMIT 200")

    scene.measure(shop.clients(), load, seconds=10)


@case("job.move", never="postgres.backend_flush_after")
def logged_load(scene: Scene) -> None:
    """A load of 45 MiB with WAL, and then in 100 steps"""
    shop = Shop(scene, "CREATE TABLE bulk (pad text)")
    shop.with_small_segments()
    scene.disk.limit_dirty(64)
    steps = 100 if scene.cured else 1
    step = f"INSERT INTO bulk SELECT repeat('x', 900) FROM generate_series(1, {50000 // steps})"
    scene.measure(shop.clients(), lambda: shop.sql(*[step, "SELECT pg_sleep(0.05)"] * steps), seconds=10)


@case("postgres.wal_init_zero")
def new_segments(scene: Scene) -> None:
    """New WAL segments are filled"""
    shop = Shop(scene, wal_init_zero="on")
    step = "SELECT pg_logical_emit_message(true, 'x', repeat('x', 200000)), pg_sleep(0.01)"
    scene.measure(shop.clients(), lambda: shop.sql(*[step] * 150), seconds=8)


@case("postgres.maintenance_work_mem")
def create_index(scene: Scene) -> None:
    """`CREATE INDEX` spills 45 MiB"""
    shop = Shop(scene, ORDERS, maintenance_work_mem="1MB", work_mem="256MB")
    scene.disk.limit_dirty(32)
    # Each key is long, and there are few of them, so the index itself is small.
    scene.measure(shop.clients(), lambda: shop.job("CREATE INDEX ON orders (pad)"))


@case("postgres.work_mem")
def sort(scene: Scene) -> None:
    """A sort spills 45 MiB"""
    shop = Shop(scene, ORDERS, "VACUUM FREEZE orders")
    scene.disk.limit_dirty(32)
    scene.measure(shop.clients(), lambda: shop.job("SELECT * FROM orders ORDER BY k OFFSET 1000000"))


@case("postgres.vacuum_cost_delay")
def vacuum(scene: Scene) -> None:
    """`VACUUM` logs 45 MiB"""
    shop = Shop(scene, ORDERS, "DELETE FROM orders WHERE id % 3 = 0", full_page_writes="on")
    scene.measure(shop.clients(), lambda: shop.job("VACUUM orders"), seconds=10)


@case("postgres.backup_elsewhere", "base backup")
def backup_beside(scene: Scene) -> None:
    """A base backup to the same disk"""
    shop = Shop(scene, ORDERS)
    shop.with_small_segments()
    scene.measure(shop.clients(), lambda: shop.backup(Path(shlex.split(scene.line)[-1]) if scene.line else scene.path / "backup"), 50)


@case("postgres.backup_rate", "base backup")
def backup_reads(scene: Scene) -> None:
    """A base backup reads 45 MiB from the disk"""
    shop = Shop(scene, ORDERS)
    shop.with_small_segments()
    run("dd", f"if={shop.server.data / shop.server.sql('SELECT pg_relation_filepath($$orders$$)')}", "iflag=nocache", "count=0")
    scene.measure(shop.clients(), lambda: shop.backup(scene.elsewhere / "backup", "-N", *(scene.line or "").split()[2:]), seconds=10)


@case()
def paced_checkpoint(scene: Scene) -> None:
    """A checkpoint of 39 MiB in 4 s, on a disk of 400 MiB/s"""
    Shop(scene, BIG, checkpoint_timeout="400s", checkpoint_completion_target=0.01).checkpoint(spread=True, mib_per_s=400)
