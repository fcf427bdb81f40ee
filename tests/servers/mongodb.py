"""MongoDB."""

import os
import re
from typing import Any

import pymongo  # type: ignore[import]
from rig import run
from rig.programs import SERVERS

from .clients import Request
from .stage import Scene, cases_of, free_ports

MONGOD = SERVERS / "mongodb/bin/mongod"
case = cases_of("MongoDB 8", MONGOD)


def start(scene: Scene, period: int = 60) -> Any:
    [port] = free_ports(1)
    settings = scene.elsewhere / "mongod.conf"
    if advised := re.search(r"syncdelay: (\d+)", scene.line or ""):
        period = int(advised[1])
    settings.write_text(f"storage:\n  dbPath: {scene.path}\n  syncPeriodSecs: {period}\n")
    scene.spawn(MONGOD, "--config", settings, "--port", port, "--bind_ip", "127.0.0.1", "--nounixsocket")
    client = scene.undo.enter_context(pymongo.MongoClient("127.0.0.1", port, serverSelectionTimeoutMS=90000))
    client.shop.orders.insert_one({})
    return client.shop


def writers(shop: Any, size: int, journaled: bool = True) -> list[Request]:
    orders = shop.orders.with_options(write_concern=pymongo.WriteConcern(j=journaled))
    return [lambda _: orders.insert_one({"pad": os.urandom(size)})] * 16


@case("mongodb.syncdelay", "checkpoint", in_ci=True)
def checkpoint(scene: Scene) -> None:
    """A checkpoint of 11 s of inserts"""
    scene.measure(writers(start(scene, 11), 40000), seconds=18)


@case("program.write_as_it_goes")
def dump_beside(scene: Scene) -> None:
    """A copy of 40 MiB to the same disk"""
    command = (scene.line or "dd ... bs=1M conv=fsync").replace("...", "if=/dev/zero of=copy count=40")
    scene.measure(writers(start(scene), 100), lambda: run(*command.split(), cwd=scene.path))


@case()
def harmless_checkpoint(scene: Scene) -> None:
    """That checkpoint, with clients that do not wait for the journal"""
    scene.measure(writers(start(scene, 11), 40000, journaled=False), seconds=18)
