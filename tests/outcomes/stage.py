"""Runs one case and checks its report."""

import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rig import WBTRACE, Postgres, SlowDisk, mounted, report_of, run

from .cases import Case

PRELUDES = [Path(__file__).parents[1] / "accuracy/prelude.sh", Path(__file__).with_name("prelude.sh")]
LEAST_SHARE = 0.7


def start_server(undo: ExitStack, case: Case, disk: SlowDisk, work: Path) -> None:
    """Leaves psql and pgbench in `work`, both aimed at the server that takes the writes."""
    home = undo.enter_context(mounted("-t", "tmpfs", "tmpfs")) if case.standby else disk.path
    server = undo.enter_context(Postgres(home, autovacuum="off", full_page_writes="off"))
    run(*server.command("pgbench", "-i", "-q", "-s", 1))
    # A checkpoint after a switch leaves a spare segment, so that no commit has to fill one.
    server.sql("SELECT pg_switch_wal()")
    server.sql("CHECKPOINT")
    if case.standby:
        undo.enter_context(Postgres(disk.path, primary=server))
    for program, options in {"psql": "-Xq -o /dev/null", "pgbench": "-n -c 4 -R 100"}.items():
        *words, database = server.command(program, *options.split())
        (work / program).write_text(f'#!/bin/sh\nexec {" ".join(words)} "$@" {database}\n')
        (work / program).chmod(0o755)


def stage(case: Case, trace: Path) -> Any:
    with ExitStack() as undo:
        work = Path(undo.enter_context(tempfile.TemporaryDirectory()))
        for link, program in {"culprit": "xfs_io", "fio.d/victim": "fio"}.items():
            (work / link).parent.mkdir(exist_ok=True)
            (work / link).symlink_to(shutil.which(program) or program)
        disk = undo.enter_context(SlowDisk(**case.disk))
        if case.postgres:
            start_server(undo, case, disk, work)
        run("xfs_io", "-f", "wal", "-c", "pwrite -q -b 1m 0 4m", "-c", "syncfs", cwd=disk.path)
        if case.dirty_limit_mib:
            disk.limit_dirty(case.dirty_limit_mib)
        env = dict(os.environ, PATH=f"{work}:{os.environ['PATH']}", WORK=str(work), WBTRACE=str(WBTRACE), TRACE=str(trace),
                   DISK_PID=str(disk.pid), DISK_NAME=disk.name, PANEL=str(disk.panel), PANEL_FIELDS=" ".join(disk.PANEL))
        run("bash", "-c", "".join(f". '{prelude}'; " for prelude in PRELUDES) + case.script, cwd=disk.path, env=env, timeout=120)
    return report_of(trace)


def disagreements(report: Any) -> list[str]:
    """What every report must hold to, whatever its outcome."""
    faults = []
    for interval in report["intervals"]:
        within = [each for each in report["incidents"] if each["start_s"] <= interval["start_s"] < each["end_s"]]
        if interval["spike"] and not within or interval["culprit"] and not (within and within[0]["culprits"]):
            faults.append(f"the interval that ends at {interval['end_s']} disagrees with the incidents")
    if report["outcome"] in ("healthy", "elsewhere") and (report["advice"] or report["blind_spots"]):
        faults.append("an all-clear has advice or a blind spot")
    if report["outcome"] == "unknown" and not report["blind_spots"]:
        faults.append("it does not say what is hidden")
    return faults


def faults(case: Case, report: Any) -> list[str]:
    if report["outcome"] != case.outcome:
        return [f"not {case.outcome}: {report['verdict']}"]
    found = disagreements(report)
    if case.outcome == "stalled":
        worst = max(report["incidents"], key=lambda incident: float(incident["worst_ms"]))
        right = sum(part["ms"] for part in worst["culprits"] if all(
            value in (part["path"] or "") if key == "path" else part[key] == value for key, value in case.culprit.items()))
        if right < LEAST_SHARE * sum(part["ms"] for part in worst["culprits"]):
            found.append(f"the culprits are {worst['culprits'][:3]}")
        if not worst["held_up"] or worst["held_up"][0]["ms"] < case.held_ms:
            found.append(f"held up: {worst['held_up'][:1]}")
    return found
