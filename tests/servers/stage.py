"""Runs a case once as it is, and once more with the report's advice taken."""

import pickle
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

from accuracy.guests import kernel_path
from accuracy.stacks import IN_GUEST
from rig import BUILD, ROOT, WBTRACE, SlowDisk, run, wait_until
from rig.recording import recording

from .clients import Figures, Request, serve

FAST = 2 << 30


class Scene:
    """One run on a fresh disk, which is fast until `measure`. `line` is None unless the advice is to be taken."""

    report: Any
    figures: Figures
    without_job = False

    def __init__(self, undo: ExitStack, line: str | None, keep: Path | None, **disk: Any) -> None:
        self.undo, self.keep = undo, keep
        self.elsewhere = Path(undo.enter_context(tempfile.TemporaryDirectory(prefix="wbtrace-")))
        self.elsewhere.chmod(0o1777)
        self.line = line and line.replace("/OTHER_DISK", str(self.elsewhere))
        self.cured = line is not None
        self.disk = undo.enter_context(SlowDisk(mib_per_s=FAST >> 20, **disk))
        self.path = self.disk.path

    def spawn(self, *argv: object, log: str = "server.log") -> subprocess.Popen[bytes]:
        with (self.elsewhere / log).open("ab") as output:
            server = subprocess.Popen([str(word) for word in ("setpriv", "--pdeathsig", "KILL", *argv)], stdout=output, stderr=output)
        self.undo.callback(server.wait)
        self.undo.callback(server.kill)
        return server

    def measure(self, requests: list[Request], job: Callable[[], object] = lambda: None, mib_per_s: int = 25,
                per_s: float = 100, seconds: float = 6, job_at: float = 2) -> None:
        run("sync", "-f", self.path)
        self.disk.set(bytes_per_s=mib_per_s << 20)
        try:
            with recording(self.path, trace=self.elsewhere / "trace.wbt") as trace:
                self.figures = serve(requests, per_s, seconds, (lambda: None) if self.without_job else job, job_at)
        finally:
            self.disk.set(bytes_per_s=FAST)
        self.report = trace.report
        for file in [trace.trace, *self.elsewhere.glob("server.log")] if self.keep else []:
            shutil.copy(file, f"{self.keep}{file.suffix}")


def once_ready(connect: Callable[[], Any], refusal: type[Exception]) -> Any:
    """What `connect` gives, once the server lets it."""
    given = []

    def succeeds() -> bool:
        try:
            given.append(connect())
        except refusal:
            return False
        return True

    wait_until(succeeds, timeout=90)
    return given[0]


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        ports = [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
    return ports


@dataclass
class Case:
    play: Callable[[Scene], None]
    server: str
    needs: object  # a program or a file
    rule: str | None  # of the advice that must be given; None for a harmless control
    work: str | None  # what most of the worst incident must be put down to
    never: str | None  # a rule that must not be given
    in_ci: bool
    in_guest: bool  # it changes a setting of the whole machine
    disk: dict[str, Any]

    @property
    def is_installed(self) -> bool:
        return shutil.which(str(self.needs)) is not None


CASES: dict[str, Case] = {}


def cases_of(server: str, needs: object) -> Callable[..., Callable[[Callable[[Scene], None]], Callable[[Scene], None]]]:
    """Gives a decorator for that server's cases. A case's docstring names it in the table."""
    def case(rule: str | None = None, work: str | None = None, never: str | None = None, in_ci: bool = False, in_guest: bool = False, **disk: Any) -> Any:
        def register(play: Callable[[Scene], None]) -> Callable[[Scene], None]:
            CASES[f"{server.split()[0].lower()}-{play.__name__.replace('_', '-')}"] = Case(play, server, needs, rule, work, never, in_ci, in_guest, disk)
            return play

        return register

    return case


@dataclass
class Run:
    report: Any
    figures: Figures


def stage(name: str, line: str | None = None, keep: Path | None = None, without_job: bool = False) -> Run:
    case = CASES[name]
    if case.in_guest and not IN_GUEST:
        return stage_in_guest(name, line)
    with ExitStack() as undo:
        scene = Scene(undo, line, keep, **case.disk)
        scene.without_job = without_job
        case.play(scene)
    return Run(scene.report, scene.figures)


def stage_in_guest(name: str, line: str | None) -> Run:
    program = "import pickle, sys; from servers.stage import stage; pickle.dump(stage(*sys.argv[2:]), open(sys.argv[1], 'wb'))"
    script = 'modprobe -a fuse loop; exec /usr/bin/python3 -Bc "$0" "$OUT/run" "$@"'
    with tempfile.TemporaryDirectory() as out:
        run(BUILD / "wbtrace-guest", "--kernel", kernel_path("6.12"), "--out", out, "--memory", 2048, "--cpus", 1, "--timeout", 400, "--",
            "env", "WBTRACE_GUEST=1", f"WBTRACE={WBTRACE}", "sh", "-c", script, program, name, *([line] if line else []), cwd=ROOT / "tests")
        done: Run = pickle.loads(Path(out, "run").read_bytes())
        return done


def advice_in(case: Case, report: Any) -> Any:
    return next((piece for piece in report["advice"] if piece["rule"] == case.rule), None)


def faults_of_answer(case: Case, report: Any) -> list[str]:
    if report["outcome"] != ("stalled" if case.rule else "healthy"):
        return [report["verdict"]]
    if not case.rule:
        return [f"advice for a healthy run: {report['advice']}"] if report["advice"] else []
    faults = [] if advice_in(case, report) else [f"no {case.rule} among {[piece['rule'] for piece in report['advice']]}"]
    faults += [f"{piece['rule']} does harm here" for piece in report["advice"] if piece["rule"] == case.never]
    culprits = max(report["incidents"], key=lambda incident: float(incident["worst_ms"]))["culprits"]
    if case.work and sum(part["ms"] * (1 if part["work"] == case.work else -1) for part in culprits) <= 0:
        faults.append(f"not the {case.work}: {culprits[:1]}")
    return faults


def faults_of_cure(before: Figures, after: Figures) -> list[str]:
    """Advice helps if it halves the worst latency, at no cost to the mean and next to none to the throughput."""
    checks = {"the worst latency is not halved": after.worst_ms < before.worst_ms / 2,
              "the mean latency is higher": after.mean_ms <= before.mean_ms,
              "the throughput is lower": after.per_s >= 0.95 * before.per_s}
    return [f"{fault}: {before} became {after}" for fault, holds in checks.items() if not holds]
