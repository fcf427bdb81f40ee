"""etcd, through its JSON gateway on loopback."""

import base64
import http.client
import json
import time
from pathlib import Path

from rig import SlowDisk, run, wait_until

from .clients import Request
from .stage import Scene, cases_of, free_ports

case = cases_of("etcd 3.4", "etcd")


class Cluster:
    """A member in each folder, holding 40 MiB. Its elections are slow, so that a stall starts none."""

    def __init__(self, scene: Scene, folders: list[Path]) -> None:
        ports = free_ports(2 * len(folders))
        self.ports, peers = ports[::2], [f"http://127.0.0.1:{port}" for port in ports[1::2]]
        for number, folder in enumerate(folders):
            url = f"http://127.0.0.1:{self.ports[number]}"
            scene.spawn("etcd", "--name", number, "--data-dir", folder / "etcd", "--listen-client-urls", url, "--advertise-client-urls", url,
                        "--listen-peer-urls", peers[number], "--initial-advertise-peer-urls", peers[number], "--logger", "zap",
                        "--election-timeout", 3000, "--initial-cluster", ",".join(f"{n}={peer}" for n, peer in enumerate(peers)))
        wait_until(lambda: "OK" in self.control(self.ports[0], "put", "up", "1", status=None))
        put = self.writer(self.ports[0], 1 << 20)
        for number in range(40):
            put(-number)
        # Or the first small values would share a page with the large ones, and have it rewritten.
        for number in range(100):
            self.writer(self.ports[0])(number)
        time.sleep(0.3)

    def control(self, port: int, *words: object, status: int | None = 0) -> str:
        return run("etcdctl", "--endpoints", f"127.0.0.1:{port}", "--command-timeout", "30s", *words, status=status).stdout

    def is_leader(self, port: int) -> bool:
        status = json.loads(self.control(port, "endpoint", "status", "-w", "json"))[0]["Status"]
        return bool(status["leader"] == status["header"]["member_id"])

    def writer(self, port: int, size: int = 8) -> Request:
        connection = http.client.HTTPConnection("127.0.0.1", port)

        def put(number: int) -> None:
            key, value = (base64.b64encode(each).decode() for each in (str(number).encode(), bytes(size)))
            connection.request("POST", "/v3/kv/put", json.dumps({"key": key, "value": value}))
            answer = connection.getresponse()
            assert answer.read() and answer.status == 200

        return put


@case("etcd.defrag", "defrag", in_ci=True)
def defrag(scene: Scene) -> None:
    """A defrag of 40 MiB on the leader of three"""
    folders = [scene.path, *(scene.undo.enter_context(SlowDisk(mib_per_s=1024)).path for _ in range(2))]
    cluster = Cluster(scene, folders)
    slow, fast = cluster.ports[:2]
    serving = fast if scene.cured else slow
    if not cluster.is_leader(serving):
        member = json.loads(cluster.control(serving, "endpoint", "status", "-w", "json"))[0]["Status"]["header"]["member_id"]
        cluster.control(next(filter(cluster.is_leader, cluster.ports)), "move-leader", f"{member:x}")
    scene.measure([cluster.writer(serving)], lambda: cluster.control(slow, "defrag"), per_s=50)


@case("etcd.snapshot", "snapshot")
def snapshot(scene: Scene) -> None:
    """A snapshot of 40 MiB is saved to the same disk"""
    cluster = Cluster(scene, [scene.path])
    target = scene.line.split()[-1] if scene.line else scene.path / "snapshot.db"
    scene.measure([cluster.writer(cluster.ports[0])], lambda: cluster.control(cluster.ports[0], "snapshot", "save", target), per_s=50)


@case()
def harmless_compaction(scene: Scene) -> None:
    """Its history is compacted"""
    cluster = Cluster(scene, [scene.path])
    scene.measure([cluster.writer(cluster.ports[0])], lambda: cluster.control(cluster.ports[0], "compact", "--physical", 100), per_s=50)
