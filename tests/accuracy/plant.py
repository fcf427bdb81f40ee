"""Plants one case on one stack, and scores the report."""

import os
import shutil
import tempfile
from base64 import b64encode
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator, Sequence

from rig import WBTRACE, SlowDisk, blamed_ms, report_of, run, wait_until
from rig.disk import dirty_limit

from .cases import ALL, CASES, FLOORS, Case
from .stacks import IN_GUEST, MIB_PER_S, STACKS, Stage, set_for_now

PRELUDE = Path(__file__).with_name("prelude.sh")
PREPARE = ("xfs_io -f wal -c 'pwrite -q 0 4m' -c fsync; xfs_io -f aside -c 'pwrite -q 0 4k' -c fsync; "
           'xfs_io -f "$AWAY/big" -c "falloc 0 ${N}m"')
# The bystander's commits take up to 3% of the disk's time, and a short stall can meet one whole.
# In an emulated guest each takes five times as long, so there are fewer.
BYSTANDER_SHARE, BYSTANDER_MS = 0.05, 10
BYSTANDER_PAUSE_S = 0.5 if IN_GUEST else 0.1


@dataclass
class Cell:
    kind: str
    stack: str
    right: bool = False  # more of the time went to the planted cause than to any other
    share: float = 0
    ms: float = 0
    unexplained_ms: float = 0
    control_ms: float = 0
    bystander_ms: float = 0
    unseen_controls: list[str] = field(default_factory=list)  # one that did no I/O proves nothing
    note: str = ""

    def faults(self) -> list[str]:
        """Why the case fails; empty when it passes."""
        floor = FLOORS[self.kind]
        checks = {
            "the planted cause is not the top one": self.right,
            f"its share is under {floor:.0%}": self.share >= floor,
            "the control on the other disk is blamed": self.control_ms == 0,
            "the bystander is blamed for more than its commits cost": self.bystander_ms <= BYSTANDER_MS + BYSTANDER_SHARE * self.ms,
            "a control was not seen at work": not self.unseen_controls,
        }
        return [fault for fault, holds in checks.items() if not holds]


def cells(guest_only: bool | None = None) -> list[tuple[str, str]]:
    """Every kind and stack that go together; with an argument, those that do or do not need a guest."""
    return [
        (kind, name)
        for name, stack in STACKS.items()
        for kind, case in CASES.items()
        if (stack.fs in case.file_systems if name in ALL else kind in stack.kinds)
        and guest_only in (None, case.guest_only or stack.guest_only)
    ]


def sample(candidates: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Each kind on the first stack that has it, and the flush and the flusher on each file system."""
    first = {kind: (kind, stack) for kind, stack in reversed(candidates) if stack in ALL}
    return [cell for cell in candidates
            if cell in first.values() or cell[0] == "fsync" or (cell[0] == "background" and cell[1] in ALL)]


@contextmanager
def limited_cgroup(limit: str, disk: str) -> Iterator[Path]:
    root = Path("/sys/fs/cgroup")
    unified = (root / "cgroup.controllers").exists()
    if IN_GUEST:
        (root / "cgroup.subtree_control").write_text("+io +memory")
    group = Path(tempfile.mkdtemp(prefix="wbtrace-", dir=root if unified else root / "blkio"))
    try:
        if unified:
            (group / "cgroup.subtree_control").write_text("+io +memory" if IN_GUEST else "+io")
        limited = group / "wbtrace-limited"
        limited.mkdir()
        number, rate = Path("/sys/block", disk, "dev").read_text().strip(), (MIB_PER_S << 20) // 6
        if limit == "io":
            file, value = ("io.max", f"wbps={rate}") if unified else ("blkio.throttle.write_bps_device", str(rate))
            (limited / file).write_text(f"{number} {value}")
        elif limit == "small-memory":
            (limited / "memory.max").write_text(f"{2 * MIB_PER_S}M")
        yield limited
    finally:
        for directory in [*group.glob("wbtrace-limited"), group]:
            wait_until(lambda: not (directory / "cgroup.procs").read_text())
            directory.rmdir()


def set_stage(undo: ExitStack, case: Case, stack_name: str) -> Stage:
    stack = STACKS[stack_name]
    stage = Stage(undo, case.device, case.mount_options, case.mkfs_options.get(stack.fs, ""), case.stable_writes)
    for name, value in case.sysctls.items():
        assert IN_GUEST, "machine-wide settings are changed in guests only"
        undo.enter_context(set_for_now(Path("/proc/sys/vm", name), value))
    stack.build(stage)
    if case.dirty_limit:
        mib = int(case.dirty_limit * MIB_PER_S)
        if IN_GUEST:
            # 6.1 has no limits for one disk.
            undo.callback(Path("/proc/sys/vm/dirty_ratio").write_text, "20")
            Path("/proc/sys/vm/dirty_bytes").write_text(str(mib << 20))
        else:
            undo.enter_context(dirty_limit(stage.mount or stage.home, mib))
    return stage


def record_case(case: Case, stack_name: str, command: str, trace: Path, under: Sequence[str] = ()) -> None:
    with ExitStack() as undo:
        work = Path(undo.enter_context(tempfile.TemporaryDirectory()))
        for link, program in {"victim": "xfs_io", "culprit": "xfs_io", "control": "xfs_io", "bystander": "xfs_io",
                              "fio.d/victim": "fio"}.items():
            (work / link).parent.mkdir(exist_ok=True)
            (work / link).symlink_to(shutil.which(program) or program)
        other = undo.enter_context(SlowDisk(mib_per_s=MIB_PER_S / 4, size_mib=300))
        stage = set_stage(undo, case, stack_name)
        dirty = f"pwrite -q -b 1m 0 {MIB_PER_S}m"
        if "compress" in stack_name:
            (work / "noise").write_bytes(b"".join(b64encode(os.urandom(2304)) + bytes(1024) for _ in range(512 * MIB_PER_S)))
            dirty = f"pwrite -q -b 1m -i {work}/noise 0 {2 * MIB_PER_S}m"
        env = dict(os.environ, PATH=f"{work}:{os.environ['PATH']}", WORK=str(work), N=str(MIB_PER_S), DIRTY=dirty,
                   AWAY=str(stage.away or stage.home), OTHER_DISK=str(other.path), DISK_NAME=stage.disk_name,
                   PAUSE=str(BYSTANDER_PAUSE_S))
        if stage.devices:
            env["DISK_PID"] = str(stage.devices[0].pid)
        if case.limit:
            env["LIMITED"] = str(undo.enter_context(limited_cgroup(case.limit, stage.disk_name)))
        source = f". '{PRELUDE}'; "
        run("bash", "-c", f"{source}{PREPARE}; {case.prepare or ':'}; sync -f . \"$AWAY\"", cwd=stage.home, env=env)
        # watch would save a trace of each stall in the victim's directory.
        options = ("--save-dir", work) if command == "watch" else ()
        run(*under, WBTRACE, command, "--path", stage.home, "--path", other.path, "-o", trace, *options, "--",
            "bash", "-c", f"{source}trap end_case EXIT; {case.script}", cwd=stage.home, env=env, timeout=240)


def expectation(kind: str, stack: str) -> dict[str, Any]:
    # With data=journal a flush is a commit of everything, so the journal is the cause, on the writer's behalf.
    if stack == "ext4-journal" and kind != "frozen-device":
        return dict(cause=("journal", CASES[kind].expected["cause"]), comm="culprit")
    return CASES[kind].expected


def during_the_flush(stalls: list[Any], report: Any) -> list[Any]:
    def overlap(one: Any, other: Any) -> bool:
        return bool(-other["duration_ms"] < 1000 * (other["start_s"] - one["start_s"]) < one["duration_ms"])

    flushes = [stall for stall in report["stalls"] if (stall["comm"], stall["call"]) == ("culprit", "fsync")]
    return [stall for stall in stalls if any(overlap(stall, flush) for flush in flushes)]


def score(kind: str, stack: str, report: Any) -> Cell:
    case = CASES[kind]
    everything = [part for process in report["processes"] if process["comm"] == "victim" for part in process["blame"]]
    calls = (case.call,) if isinstance(case.call, str) else case.call
    stalls = [stall for stall in report["stalls"] if stall["comm"] == "victim" and (not calls or stall["call"] in calls)]
    cell = Cell(kind, stack, control_ms=blamed_ms(everything, comm="control"))
    cell.unseen_controls = sorted({"control", "bystander"} - {process["comm"] for process in report["processes"]})
    if not stalls and (calls or not case.all_waiting):
        cell.note = "no such stall was reported"
        return cell
    # A striped array lets a flush through in pieces, and an emulator can take longer than one to start a program.
    stalls = during_the_flush(stalls, report) or stalls
    blame = everything if case.all_waiting else stalls[0]["blame"]
    waits = {wait["kind"] for wait in (report if case.all_waiting else stalls[0])["waits"]}
    wanted = expectation(kind, stack)
    cell.ms, cell.unexplained_ms = blamed_ms(blame), blamed_ms(blame, cause="unexplained")
    cell.bystander_ms = blamed_ms(blame, comm="bystander")
    right_ms = blamed_ms(blame, **wanted)
    wrong = [part for part in blame
             if not blamed_ms([part], **wanted) and not (case.also_true and blamed_ms([part], **case.also_true))]
    runner_up = max((blamed_ms(wrong, cause=part["cause"]) for part in wrong), default=0)
    cell.share = right_ms / cell.ms if cell.ms else 0
    cell.right = right_ms > runner_up and (not case.waits or bool(waits & set(case.waits)))
    if cell.share < 0.9 or not cell.right:
        top = max(wrong, key=lambda part: float(part["ms"]), default=None)
        cell.note = f"waited on {', '.join(sorted(waits))}" + (
            "; also {cause} ({detail}) {comm} {path} {ms:.0f} ms".format(**top) if top else "")
    return cell


def plant(kind: str, stack: str, command: str = "record", keep: Path | None = None) -> Cell:
    with tempfile.TemporaryDirectory() as work:
        trace = Path(work, "case.wbt")
        record_case(CASES[kind], stack, command, trace)
        if keep:
            shutil.copy(trace, keep / f"{kind}.{stack}.wbt")
        return score(kind, stack, report_of(trace))
