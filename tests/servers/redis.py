"""Redis and Valkey."""

from typing import Any

import redis  # type: ignore[import]
from rig import wait_until
from rig.programs import SERVERS

from .clients import Request
from .stage import Scene, cases_of, once_ready

VALKEY = SERVERS / "valkey/bin/valkey-server"
case, valkey_case = cases_of("Redis 7", "redis-server"), cases_of("Valkey", VALKEY)
AT_ONCE = {"aof-rewrite-incremental-fsync": "no", "rdb-save-incremental-fsync": "no"}


def start(scene: Scene, mib: int = 60, program: object = "redis-server", **settings: str) -> Any:
    socket = scene.elsewhere / "redis.sock"
    settings = {"appendonly": "yes", "appendfsync": "always", "auto-aof-rewrite-percentage": "0", **settings}
    file = scene.path / "redis.conf"
    file.write_text("".join(f"{name} {value}\n" for name, value in {"dir": scene.path, "masterauth": "hunter2", **settings}.items()))
    scene.spawn(program, file, "--port", 0, "--unixsocket", socket, "--save", "", "--rdbcompression", "no", "--enable-debug-command", "yes")
    server = redis.Redis(unix_socket_path=str(socket))
    once_ready(server.ping, redis.ConnectionError)
    server.execute_command("DEBUG", "POPULATE", mib << 10, "key", 1000)
    return server


def writers(server: Any) -> list[Request]:
    """Enough of them to keep to the schedule while each waits for some 300 ms."""
    return [lambda number: server.set("counter", number)] * 64


def in_background(server: Any, command: str) -> None:
    server.execute_command(command)
    wait_until(lambda: not any(server.info("persistence")[flag] for flag in ("rdb_bgsave_in_progress", "aof_rewrite_in_progress")))


def save_at_once(scene: Scene, command: str, program: object = "redis-server") -> None:
    server = start(scene, 100, program, **AT_ONCE)
    if scene.line:
        server.execute_command(*scene.line.split())
    scene.measure(writers(server), lambda: in_background(server, command), seconds=8)


@case("redis.incremental_fsync", "AOF rewrite", in_ci=True)
def rewrite(scene: Scene) -> None:
    """An AOF rewrite of 100 MiB"""
    save_at_once(scene, "BGREWRITEAOF")


@valkey_case("redis.incremental_fsync", "background save", in_ci=True)
def background_save(scene: Scene) -> None:
    """`BGSAVE` of 100 MiB"""
    save_at_once(scene, "BGSAVE", VALKEY)


@case("redis.bgsave", "foreground save")
def foreground_save(scene: Scene) -> None:
    """`SAVE` of 60 MiB"""
    server = start(scene, appendonly="no")
    scene.measure(writers(server), lambda: in_background(server, scene.line or "SAVE"))


@case(in_ci=True)
def harmless_save(scene: Scene) -> None:
    """`BGSAVE` without an AOF"""
    server = start(scene, 60, appendonly="no", **AT_ONCE)
    scene.measure(writers(server), lambda: in_background(server, "BGSAVE"))
