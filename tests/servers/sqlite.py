"""SQLite in WAL mode, embedded in this program."""

import sqlite3
import time

from .clients import Request
from .stage import Scene, cases_of

case = cases_of("SQLite 3.40", "python3")


def connect(scene: Scene, pages: int = 1000) -> sqlite3.Connection:
    connection = sqlite3.connect(scene.path / "shop.db", timeout=60, isolation_level=None, check_same_thread=False)
    scene.undo.callback(connection.close)
    connection.executescript(f"""PRAGMA journal_mode = wal; PRAGMA synchronous = full; PRAGMA wal_autocheckpoint = {pages};
                                 CREATE TABLE IF NOT EXISTS orders (pad); {scene.line or ''}""")
    return connection


def writers(connection: sqlite3.Connection, size: int = 100) -> list[Request]:
    return [lambda _: connection.execute("INSERT INTO orders VALUES (randomblob(?))", [size])]


@case("sqlite.autocheckpoint", "checkpoint", in_ci=True)
def checkpoint(scene: Scene) -> None:
    """A checkpoint every 20 MiB"""
    scene.measure(writers(connect(scene, 5000), 50000))


@case("sqlite.batches", "transaction", in_ci=True)
def large_transaction(scene: Scene) -> None:
    """A transaction of 30 MiB, and then 60 small ones"""
    clients, loader = writers(connect(scene, 0)), connect(scene, 0)
    steps = 60 if scene.cured else 1

    def load() -> None:
        for _ in range(steps):
            loader.execute("INSERT INTO orders VALUES (zeroblob(?))", [(30 << 20) // steps])
            time.sleep(0.05)

    scene.measure(clients, load, seconds=8)


@case()
def steady_commits(scene: Scene) -> None:
    """Small commits, and their checkpoints"""
    scene.measure(writers(connect(scene)), mib_per_s=100)
