"""The run of docs/postgres.md: pgbench meets a checkpoint, and later a bulk load that the kernel writes back."""

import re
import subprocess
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from .disk import SlowDisk
from .postgres import Postgres
from .programs import WBTRACE, run, wait_until

FILL = "INSERT INTO {} SELECT repeat('x', 1900) FROM generate_series(1, {} * 512)"  # a table, and MiB


@dataclass
class TwoSpikes:
    trace: Path
    server_log: Path
    transaction_log: Path
    output: str  # of `record`, both streams
    bulk_load_s: float  # about when it began


def prepare(server: Postgres) -> None:
    run(*server.command("pgbench", "-i", "-q", "-s", 1))
    server.sql("CREATE TABLE orders (note text); CREATE UNLOGGED TABLE archive (note text)")
    # A first checkpoint leaves WAL segments to recycle, so that no commit has to create one.
    server.sql(FILL.format("orders", 32))
    server.sql("CHECKPOINT")
    server.sql(FILL.format("orders", 64))
    server.sql("SELECT pg_switch_wal()")


def record_two_spikes(folder: Path, under: Sequence[str] = (), rate: int = 0) -> TwoSpikes:
    """Leaves its files in `folder`. `rate` limits pgbench's transactions a second."""
    trace, output = folder / "run.wbt", folder / "output.txt"
    with ExitStack() as undo:
        disk = undo.enter_context(SlowDisk(mib_per_s=50))
        server = undo.enter_context(Postgres(disk.path, shared_buffers="256MB", checkpoint_flush_after=0,
                                             max_wal_size="4GB", autovacuum="off"))
        prepare(server)
        pgbench = server.command("pgbench", "-n", "-N", "-c", 4, "-P", 1, "-T", 16, "-l", "--log-prefix", folder / "pgbench",
                                 *(["-R", rate] if rate else []))
        record = undo.enter_context(subprocess.Popen(
            [*under, WBTRACE, "record", "--postgres", server.data, "-o", trace, "--", *pgbench],
            stdout=undo.enter_context(output.open("w")), stderr=subprocess.STDOUT))
        undo.callback(record.terminate)

        def reach(second: int) -> None:
            wait_until(lambda: record.poll() is not None or
                       any(float(at) >= second for at in re.findall(r"progress: ([\d.]+) s", output.read_text())))

        reach(3)
        began = time.monotonic() - 3
        server.sql("CHECKPOINT")
        reach(9)
        bulk_load_s = time.monotonic() - began
        disk.limit_dirty(128)
        server.sql(FILL.format("archive", 128))
        assert record.wait(60) == 0, output.read_text()
        (folder / "server.log").write_bytes(server.log.read_bytes())
    return TwoSpikes(trace, folder / "server.log", next(folder.glob("pgbench.*")), output.read_text(), bulk_load_s)
