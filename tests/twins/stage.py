"""A real server's stall, its twin, and the server again under a setting that the trace never saw."""

import json
import re
import shutil
import threading
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable

from rig import report_of, run, wbtrace
from servers.postgres import BIG, Shop
from servers.rocksdb import Database
from servers.stage import FAST, Scene

# What the disk turns into once the server is loaded.
DISKS: dict[str, dict[str, int]] = {
    "100 MiB/s": dict(bytes_per_s=100 << 20),
    "500 MiB/s": dict(bytes_per_s=500 << 20),
    "capped at 50 MiB/s": dict(bytes_per_s=500 << 20, cap_bytes_per_s=50 << 20, burst_ms=100),
    "100 MiB/s, write cache": dict(bytes_per_s=100 << 20, cached=1),
}
SET_UP = dict(bytes_per_s=FAST, cap_bytes_per_s=0, cached=0)


def is_alike(one_ms: float, other_ms: float) -> bool:
    less, more = sorted([one_ms, other_ms])
    return more <= max(2 * less, less + 50)


@dataclass
class Trial:
    """Worst commits in ms, as (the server's, the twin's)."""

    recorded: tuple[float, float]
    what_if: tuple[float, float]
    reproduced: bool
    informed: tuple[float, float] | None = None  # the same, once the twin is told how late that checkpoint started
    ranges: dict[str, tuple[Any, float]] = field(default_factory=dict)  # the report's range, and the truth


def on_disk(scene: Scene, disk: str, work: Callable[[], Any]) -> Any:
    run("sync", "-f", scene.path)
    scene.disk.set(**DISKS[disk])
    try:
        return work()
    finally:
        scene.disk.set(**SET_UP)


def twin_of(scene: Scene, disk: str, trace: Path, *options: object) -> Any:
    return json.loads(on_disk(scene, disk, lambda: wbtrace("run", "--path", scene.path, "--like", trace, "--format", "json", *options)).stdout)


def worst_of(twin: Any) -> float:
    return float(twin["load"]["latency_ms"]["max"])


def estimates_in(trace: Path) -> Any:
    incidents = [each for each in report_of(trace)["incidents"] if each["storage"]]
    return max(incidents, key=lambda each: float(each["worst_ms"]))["estimates"] if incidents else {}


def postgres(disk: str, keep: Path | None = None, immediate: bool = False) -> Trial:
    """pgbench at 200 tps, and a checkpoint of about 85 MiB, over 4 s or at once. Full-page writes are on."""
    with ExitStack() as undo:
        scene = Scene(undo, None, None)
        shop = Shop(scene, BIG, "INSERT INTO big SELECT * FROM big", checkpoint_flush_after=0, checkpoint_timeout="400s", shared_buffers="256MB",
                    checkpoint_completion_target=0.01, full_page_writes="on", wal_init_zero="on", min_wal_size="200MB", max_wal_size="100GB")
        shop.with_small_segments()
        run(*shop.server.command("pgbench", "-iq", "-s", 2))

        def worst_ms(name: str, checkpoint: bool = True) -> float:
            shop.sql("CHECKPOINT", "UPDATE big SET n = n + 1")
            starter = threading.Timer(3.5, shop.sql, [f"SELECT pg_backup_start('x', {immediate})" if checkpoint else "SELECT"])
            load = shop.server.command("pgbench", "-nN", "-c", 4, "-R", 200, "-T", 11, "-P", 1, "-l", "--log-prefix", scene.elsewhere / name)

            def record() -> None:
                starter.start()
                wbtrace("record", "--path", scene.path, "-o", scene.elsewhere / f"{name}.wbt", "--", *load)
                starter.join()

            on_disk(scene, disk, record)
            if keep:
                shutil.copy(scene.elsewhere / f"{name}.wbt", f"{keep}-{name}.wbt")
            return max(int(line.split()[2]) for log in scene.elsewhere.glob(f"{name}.[0-9]*") for line in log.read_text().splitlines()) / 1000

        unpaced, calm = worst_ms("unpaced"), worst_ms("calm", checkpoint=False)
        shop.sql("ALTER SYSTEM SET checkpoint_flush_after = '256kB'", "SELECT pg_reload_conf()")
        paced = worst_ms("paced")
        trace = scene.elsewhere / "unpaced.wbt"
        twin, what_if = twin_of(scene, disk, trace), twin_of(scene, disk, trace, "--pacing", "postgres")
        head_start = re.search("^head-start = (.*)", wbtrace("report", scene.elsewhere / "paced.wbt", "--format", "fit").stdout, re.MULTILINE)
        informed = (paced, worst_of(twin_of(scene, disk, trace, "--pacing", "postgres", "--head-start", head_start[1]))) if head_start else None
        estimates = estimates_in(trace)
    return Trial((unpaced, worst_of(twin)), (paced, worst_of(what_if)), twin["like"]["reproduced"], informed,
                 {name: (estimates.get(name), truth) for name, truth in [("without_top_culprit", calm), ("with_first_advice", paced)]})


def rocksdb(disk: str, keep: Path | None = None) -> Trial:
    """Synced writes, 100 a second, and a memtable flush of 64 MiB. The other setting is bytes_per_sync=1048576."""
    def flush(scene: Scene, bytes_per_sync: int) -> float:
        database = Database(scene, f"write_buffer_size=67108864;bytes_per_sync={bytes_per_sync}")
        scene.disk.set(**DISKS[disk])
        scene.measure(database.clients("synced"), lambda: database.load(65), DISKS[disk]["bytes_per_s"] >> 20)
        return scene.figures.worst_ms

    with ExitStack() as undo:
        paced = flush(Scene(undo, None, None), 1 << 20)
    with ExitStack() as undo:
        scene = Scene(undo, None, keep)
        unpaced = flush(scene, 0)
        trace = scene.elsewhere / "trace.wbt"
        twin, what_if = twin_of(scene, disk, trace), twin_of(scene, disk, trace, "--pacing", "rocksdb")
    return Trial((unpaced, worst_of(twin)), (paced, worst_of(what_if)), twin["like"]["reproduced"])
