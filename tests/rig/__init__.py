"""Real disks, file systems and servers for the end-to-end tests and the benchmarks."""

from .disk import MemoryDisk, SlowDevice, SlowDisk, mounted
from .postgres import Postgres
from .programs import BUILD, DYNAMIC, PORTABLE, ROOT, WBTRACE, blamed_ms, report_of, run, wait_until, wbtrace

__all__ = [
    "BUILD", "DYNAMIC", "PORTABLE", "ROOT", "WBTRACE", "MemoryDisk", "Postgres", "SlowDevice", "SlowDisk",
    "blamed_ms", "mounted", "report_of", "run", "wait_until", "wbtrace",
]
