"""A tracer's share of all CPU time that is not idle, from perf's samples of the clock."""

import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator

from rig import run

# From the tracepoint's dispatch inward. Hooking any system call also sends every call through the last two.
IN_HOOK = re.compile(r"__traceiter_|__bpf_trace_|bpf_trace_run|bpf_prog_|syscall_trace_enter|syscall_exit_work|trace_syscall_")
# The clock cannot interrupt a hook that runs with interrupts off, and so its sample lands here.
AFTER_HOOK = re.compile(r"finish_task_switch|_raw_spin_unlock_irq")


@dataclass
class Samples:
    kinds: Counter[str] = field(default_factory=Counter)

    def fraction(self, kind: str) -> float:
        return self.kinds[kind] / self.kinds.total()

    def share(self, untraced: list["Samples"]) -> tuple[float, float]:
        """What the stacks show, and that plus the growth of the samples that may hide a hook."""
        seen = self.fraction("tracer")
        usual = sum(each.fraction("late") for each in untraced) / len(untraced)
        return seen, seen + self.fraction("late") - usual * (1 - seen)


def kind_of(sample: str, tracer: str) -> str:
    head, *frames = sample.strip().splitlines()
    if head.split()[0] == tracer or any(IN_HOOK.search(frame) for frame in frames):
        return "tracer"
    if head.startswith("swapper") and any("halt" in frame or "idle" in frame for frame in frames[:1]):
        return "idle"
    return "late" if frames and AFTER_HOOK.search(frames[0]) else "other"


@contextmanager
def sampled(tracer: str) -> Iterator[Samples]:
    """`tracer` is the name of its process. The samples are there once the block has ended."""
    samples = Samples()
    with tempfile.TemporaryDirectory() as work:
        data = f"{work}/perf.data"
        argv = ["perf", "record", "-q", "-a", "-g", "--kernel-callchains", "-N", "-B", "-e", "cpu-clock", "-F", "3989", "-o", data]
        with subprocess.Popen(argv) as perf:
            time.sleep(0.5)
            try:
                yield samples
            finally:
                perf.send_signal(signal.SIGINT)
        text = run("perf", "script", "-i", data, "-F", "comm,ip,sym").stdout
    samples.kinds.update(kind_of(sample, tracer) for sample in text.split("\n\n") if sample.strip())
    del samples.kinds["idle"]
