"""Records the golden traces. It needs root."""

import os
import platform
import re
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import Callable

from accuracy.cases import CASES, FLOORS
from accuracy.guests import plant_in_guest
from accuracy.plant import record_case, score

from rig import WBTRACE, Postgres, SlowDisk, report_of, run
from rig.disk import enter_private_mount_namespace
from rig.recording import COMMITTER
from rig.two_spikes import record_two_spikes

from . import PLANTED, TRACES
from .contents import HOST, private_names

ATTEMPTS = 4


def anonymously() -> list[str]:
    """A prefix under which uname gives a neutral host name and no local version, which no namespace can hide."""
    release = re.split(r"[^\d.]", platform.release())[0]
    answer = b"".join(text.encode().ljust(65, b"\0") for text in ("Linux", HOST, release))
    return ["strace", "-D", "-o", "/dev/null", "-e", "trace=uname", "-e", f"inject=uname:poke_exit=@arg1={answer.hex()}"]


def use_neutral_paths() -> None:
    enter_private_mount_namespace()
    run("mount", "-t", "tmpfs", "tmpfs", "/mnt")
    tempfile.tempdir = os.environ["TMPDIR"] = "/mnt"


def postgres(trace: Path) -> None:
    with tempfile.TemporaryDirectory() as work:
        recorded = record_two_spikes(Path(work), anonymously(), rate=60)
        shutil.copy(recorded.trace, trace)
        shutil.copy(recorded.server_log, trace.with_suffix(".server.log"))
        shutil.copy(recorded.transaction_log, trace.with_suffix(".transactions.log"))


def beside_pgbench(trace: Path, seconds: int, script: str) -> None:
    with SlowDisk(mib_per_s=50) as disk, Postgres(disk.path, autovacuum="off") as server, tempfile.TemporaryDirectory() as work:
        run(*server.command("pgbench", "-i", "-q"))
        server.sql("CHECKPOINT")
        run("sync", "-f", disk.path)
        Path(work, "backup").symlink_to("/bin/dd")
        pgbench = shlex.join(server.command("pgbench", "-n", "-N", "-c", 4, "-R", 50, "-P", 1, "-T", seconds))
        run(*anonymously(), WBTRACE, "record", "--postgres", server.data, "-o", trace, "--",
            "bash", "-ec", f"{pgbench} & sleep 2.2; {script}; wait $!",
            cwd=disk.path, env=dict(os.environ, PATH=f"{work}:{os.environ['PATH']}", DISK_PID=str(disk.pid)))


def sessions(trace: Path) -> None:
    """A bulk load into a new table stalls the commits, and later a transaction holds a row lock."""
    with SlowDisk(mib_per_s=30) as disk, Postgres(disk.path, autovacuum="off") as server:
        run(*server.command("pgbench", "-i", "-q"))
        server.sql("CREATE ROLE etl LOGIN SUPERUSER; ALTER ROLE etl SET work_mem = '64MB'; CHECKPOINT")
        run("sync", "-f", disk.path)
        pgbench = shlex.join(server.command("pgbench", "-n", "-c", 4, "-R", 40, "-P", 1, "-T", 13))
        etl = shlex.join(server.command("psql", "-Xq", "-U", "etl", "-c", "CREATE TABLE orders AS SELECT repeat('x', 200) FROM generate_series(1, 130000)",
                                        "-c", "SELECT pg_sleep(3)", "-c", "UPDATE pgbench_branches SET bbalance = 0; SELECT pg_sleep(2)"))
        run(*anonymously(), WBTRACE, "record", "--postgres", server.data, "-o", trace, "--", "bash", "-ec", f"{pgbench} & sleep 3; {etl}; wait $!")


def driver(trace: Path, pacing: str) -> None:
    options = ("--data-size 16MB --wal-segment-size 1MB --max-wal-size 8MB --checkpoint-interval 3s --completion-target 0 "
               f"--duration 5900ms --rate 60 --clients 2 --seed 1 --pacing {pacing}")
    with SlowDisk(mib_per_s=16) as disk:
        run(*anonymously(), WBTRACE, "run", "--path", disk.path, "-o", trace, *options.split())


def watch_save(trace: Path) -> None:
    script = f"{COMMITTER} --thinktime=20000 --runtime=5 & sleep 2; dd if=/dev/zero of=bulk bs=1M count=50 conv=fsync; wait"
    with SlowDisk(mib_per_s=50) as disk, tempfile.TemporaryDirectory() as saves:
        run("xfs_io", "-f", disk.path / "wal", "-c", "pwrite -q 0 4m", "-c", "fsync")
        run(*anonymously(), WBTRACE, "watch", "--path", disk.path, "--save-dir", saves, "--threshold", "300ms", "--after", "1500ms",
            "--", "bash", "-ec", script, cwd=disk.path)
        shutil.copy(min(Path(saves).glob("*.wbt")), trace)


def findings(trace: Path) -> None:
    """A growing log on a disk that gets no flushes, then a sync that fails; with user stacks."""
    appends = " ".join(f"-c 'pwrite -q {8 * page}k 8k' -c fdatasync" for page in range(20))
    with SlowDisk(options="nobarrier") as disk:
        failing = f"printf '\\1' | dd of={disk.panel} bs=8 seek={disk.PANEL.index('failing')} conv=notrunc"
        script = f"xfs_io -f log {appends} -c 'pwrite -q 0 4m' -c fsync; {failing}; xfs_io log -c 'pwrite -q 0 8k' -c fdatasync || true"
        run(*anonymously(), WBTRACE, "record", "--path", disk.path, "--stacks", "-o", trace, "--", "bash", "-ec", script, cwd=disk.path)


SCENES: dict[str, Callable[[Path], None]] = {
    "postgres": postgres,
    # The neighbour first waits for small writes that hardly delay the server, and then stalls both.
    "postgres-neighbour": lambda trace: beside_pgbench(
        trace, 7, "backup if=/dev/zero of=index bs=768k count=12 oflag=direct; sleep 2; backup if=/dev/zero of=dump bs=1M count=40 conv=fsync"),
    "postgres-frozen": lambda trace: beside_pgbench(trace, 9, 'kill -STOP "$DISK_PID"; sleep 4; kill -CONT "$DISK_PID"'),
    "postgres-sessions": sessions,
    "run-unpaced": lambda trace: driver(trace, "none"),
    "run-paced": lambda trace: driver(trace, "bounded --window 64kB"),
    "watch-save": watch_save,
    "findings": findings,
}


def flaws(trace: Path) -> list[str]:
    """Why a recording is no clean example."""
    report = report_of(trace)
    found = [f"it names {name!r}" for name in private_names(trace)]
    if not report["run"]["complete"] or report["run"]["lost_events"]:
        found.append("it is not whole")
    if planted := PLANTED.get(trace.stem):
        cell = score(planted.kind, planted.stack, report)
        # A clean example is at least a third of the way from the floor to perfect.
        if cell.faults() or cell.share < (1 + 2 * FLOORS[planted.kind]) / 3:
            found.append(f"{cell.faults()} {cell}")
    return found


def record_into(folder: Path, names: list[str]) -> None:
    guests: dict[str, list[tuple[str, str]]] = {}
    for name in names:
        planted = PLANTED.get(name)
        if planted is None:
            SCENES[name](folder / f"{name}.wbt")
        elif planted.kernel:
            guests.setdefault(planted.kernel, []).append((planted.kind, planted.stack))
        else:
            record_case(CASES[planted.kind], planted.stack, "record", folder / f"{name}.wbt", anonymously())
    for kernel, chosen in guests.items():
        plant_in_guest(kernel, chosen, keep=folder)


def record(names: list[str]) -> None:
    """Adds those of these traces that come out clean within a few attempts."""
    use_neutral_paths()
    for _ in range(ATTEMPTS):
        with tempfile.TemporaryDirectory() as work:
            record_into(Path(work), [name for name in names if not (TRACES / f"{name}.wbt").exists()])
            for trace in sorted(Path(work).glob("*.wbt")):
                found = flaws(trace)
                print(f"{trace.name}: {'; '.join(found) or 'recorded'}", flush=True)
                for file in [] if found else [trace, *Path(work).glob(f"{trace.stem}.*.log")]:
                    shutil.copyfile(file, TRACES / file.name)
