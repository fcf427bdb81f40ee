"""The rules that hold for any server. Redis, which syncs each write, stands for them all."""

import re
import time
from pathlib import Path

from accuracy.plant import limited_cgroup
from rig import run

from . import redis
from .stage import Scene, cases_of

case = cases_of("Any", "redis-server")


def beside_redis(scene: Scene, script: str, mib_per_s: int = 25) -> None:
    scene.measure(redis.writers(redis.start(scene, 1)), lambda: run("sh", "-ec", script, cwd=scene.path), mib_per_s)


def set_limit(cgroup: Path, scene: Scene, bytes_per_s: int) -> None:
    number = Path("/sys/block", scene.disk.name, "dev").read_text().strip()
    if (cgroup / "io.max").exists():
        (cgroup / "io.max").write_text(f"{number} wbps={bytes_per_s}")
    else:
        (cgroup / "blkio.throttle.write_bps_device").write_text(f"{number} {bytes_per_s}")


@case("program.write_as_it_goes", in_ci=True)
def copy(scene: Scene) -> None:
    """`dd` of 40 MiB, then fsync"""
    beside_redis(scene, (scene.line or "dd ... bs=1M conv=fsync").replace("...", "if=/dev/zero of=copy count=40"))


@case("program.own_files", in_ci=True)
def syncfs(scene: Scene) -> None:
    """`sync -f` with 40 MiB dirty"""
    sync = (scene.line or "sync -f state").replace("FILE...", "state").replace("DIRECTORY", ".")
    beside_redis(scene, f"dd if=/dev/zero of=scratch bs=1M count=40; echo 1 >state; {sync}; rm scratch")


@case("program.cap")
def direct_writer(scene: Scene) -> None:
    """40 MiB of direct writes, 8 MiB in flight"""
    # This is the cgroup that systemd-run would make.
    cgroup = scene.undo.enter_context(limited_cgroup("none", scene.disk.name))
    if rate := re.search(r" (\d+)M'", scene.line or ""):
        set_limit(cgroup, scene, int(rate[1]) * 10**6)
    run("fallocate", "-l", "40M", scene.path / "bulk")
    beside_redis(scene, f"echo $$ >{cgroup}/cgroup.procs; fio --name=bulk --filename=bulk --size=40m --rw=write --bs=256k "
                        "--direct=1 --ioengine=libaio --iodepth=32")


@case("cgroup.limit")
def limited_server(scene: Scene) -> None:
    """The server's cgroup is held to 200 KiB/s for 2 s"""
    cgroup = scene.undo.enter_context(limited_cgroup("none", scene.disk.name))
    server = redis.start(scene, 1)
    (cgroup / "cgroup.procs").write_text(str(server.info("server")["process_id"]))

    def limit() -> None:
        set_limit(cgroup, scene, 20 << 20 if scene.cured else 200 << 10)
        time.sleep(2)
        set_limit(cgroup, scene, 1 << 30)

    scene.measure([lambda number: server.set("value", bytes(16384))], limit)


@case("kernel.dirty_background_bytes", in_guest=True)
def periodic_writeback(scene: Scene) -> None:
    """A copy at 3 MiB/s expires after 12 s"""
    run("sysctl", "vm.dirty_expire_centisecs=1200", "vm.dirty_writeback_centisecs=100")
    if scene.line:
        run(*scene.line.split())
    copy = "python3 -c 'import sys, time\nfor _ in range(56): sys.stdout.buffer.write(bytes(1 << 20)); time.sleep(0.3)' >copy"
    scene.measure(redis.writers(redis.start(scene, 1))[:8], lambda: run("sh", "-c", copy, cwd=scene.path), 10, per_s=10, seconds=25)


@case("device.check")
def stopped_disk(scene: Scene) -> None:
    """The disk stands still for 1 s, and then is a sound one"""
    scene.measure(redis.writers(redis.start(scene, 1)), lambda: scene.disk.freeze(0 if scene.cured else 1))


def remounted(scene: Scene, script: str) -> None:
    if scene.line:
        run("sh", "-c", re.sub(r"/[^ ]+", lambda word: scene.disk.device if word[0].startswith("/dev/") else str(scene.path), scene.line))
    beside_redis(scene, script)


@case("mount.delalloc", options="nodelalloc")
def nodelalloc(scene: Scene) -> None:
    """40 MiB of scratch data under `nodelalloc`"""
    remounted(scene, "dd if=/dev/zero of=scratch bs=8M count=5; sleep 1; rm scratch")


@case("mount.data_ordered", options="data=journal")
def data_journal(scene: Scene) -> None:
    """40 MiB of scratch data under `data=journal`"""
    remounted(scene, "dd if=/dev/zero of=scratch bs=8M count=5; sleep 1; rm scratch")


@case("mount.nodiscard", options="discard", discard_us=20000)
def discard(scene: Scene) -> None:
    """100 files are deleted under `discard`"""
    run("sh", "-c", "head -c 20M /dev/zero | split -b 100K -d -a 3 - part", cwd=scene.path)
    remounted(scene, "rm part*[02468]")
