"""RocksDB, embedded in this program through its C interface."""

import ctypes
import ctypes.util
import os
import shutil
import time
from typing import Any

from .clients import Request
from .stage import Scene, cases_of

case = cases_of("RocksDB 7.8", "db_bench")
VALUE = os.urandom(64 << 10)


class Database:
    def __init__(self, scene: Scene, options: str) -> None:
        self.scene = scene
        self.library = ctypes.CDLL(ctypes.util.find_library("rocksdb"))
        parsed = self.call("options_create")
        text = f"create_if_missing=true;compression=kNoCompression;{options};{scene.line or ''}"
        self.checked("get_options_from_string", self.call("options_create"), text.encode(), parsed)
        self.handle = self.checked("open", parsed, bytes(scene.path / "db"))
        scene.undo.callback(self.close)
        self.ways = {way: self.call("writeoptions_create") for way in ("synced", "logged", "unlogged")}
        self.call("writeoptions_set_sync", self.ways["synced"], 1)
        self.call("writeoptions_disable_WAL", self.ways["unlogged"], 1)

    def call(self, name: str, *arguments: object) -> Any:
        function = self.library[f"rocksdb_{name}"]
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    def checked(self, name: str, *arguments: object) -> Any:
        error = ctypes.c_char_p()
        result = self.call(name, *arguments, ctypes.byref(error))
        assert error.value is None, error.value
        return result

    def close(self) -> None:
        self.call("close", self.handle)
        if self.scene.keep:
            shutil.copy(self.scene.path / "db/LOG", f"{self.scene.keep}.log")

    def put(self, way: str, value: bytes) -> None:
        self.checked("put", self.handle, self.ways[way], os.urandom(8), ctypes.c_size_t(8), value, ctypes.c_size_t(len(value)))

    def clients(self, way: str) -> list[Request]:
        return [lambda _: self.put(way, b"value")]

    def load(self, mib: int, mib_per_s: int = 200) -> None:
        start = time.monotonic()
        for done in range(16 * mib):
            time.sleep(max(start + done / 16 / mib_per_s - time.monotonic(), 0))
            self.put("unlogged", VALUE)


@case("rocksdb.rate_limiter", "memtable flush", in_ci=True)
def flush(scene: Scene) -> None:
    """A flush of 32 MiB beside synced writes"""
    database = Database(scene, "write_buffer_size=33554432")
    scene.measure(database.clients("synced"), lambda: database.load(33))


@case("rocksdb.memtables", "memtable flush", in_ci=True)
def write_stop(scene: Scene) -> None:
    """A burst of 70 MiB fills both memtables"""
    database = Database(scene, "write_buffer_size=16777216")
    scene.measure(database.clients("unlogged"), lambda: database.load(70))


@case("job.feed")
def pending_compaction(scene: Scene) -> None:
    """30 MiB come faster than they are compacted, and then at 2 MiB/s"""
    database = Database(scene, "write_buffer_size=2097152;max_write_buffer_number=64;level0_file_num_compaction_trigger=2;"
                               "max_bytes_for_level_base=8388608;target_file_size_base=2097152;level0_slowdown_writes_trigger=99;"
                               "level0_stop_writes_trigger=99;soft_pending_compaction_bytes_limit=16777216;"
                               "hard_pending_compaction_bytes_limit=16777216")
    scene.measure(database.clients("unlogged"), lambda: database.load(30, 2 if scene.cured else 15))


@case("rocksdb.level0")
def level0_stall(scene: Scene) -> None:
    """20 MiB pile up on level 0 during a compaction"""
    database = Database(scene, "write_buffer_size=2097152;max_write_buffer_number=32;level0_file_num_compaction_trigger=2;"
                               "bytes_per_sync=524288;strict_bytes_per_sync=true;"
                               "level0_slowdown_writes_trigger=4;level0_stop_writes_trigger=4")
    database.load(80)
    database.call("compact_range", database.handle, None, 0, None, 0)
    scene.measure(database.clients("unlogged"), lambda: database.load(20, 8), seconds=8)


@case(in_ci=True)
def harmless_flush(scene: Scene) -> None:
    """A flush of 32 MiB beside writes that are not synced"""
    database = Database(scene, "write_buffer_size=33554432")
    scene.measure(database.clients("unlogged"), lambda: database.load(33))
