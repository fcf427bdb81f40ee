"""Clients that keep to a schedule, as pgbench --rate does, so that a request's latency includes its queueing."""

import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Callable

Request = Callable[[int], object]


@dataclass
class Figures:
    worst_ms: float
    mean_ms: float
    per_s: float
    job_s: float


def serve(requests: list[Request], per_s: float, seconds: float, job: Callable[[], object], job_at: float) -> Figures:
    """Each of `requests` is one client. They go on for `seconds`, and for a second after the job."""
    start, end = time.monotonic(), time.monotonic() + seconds
    job_is_done = threading.Event()

    def client(place: int) -> list[float]:
        latencies: list[float] = []
        while time.monotonic() < end or not job_is_done.is_set():
            number = len(latencies) * len(requests) + place
            due = start + number / per_s
            time.sleep(max(due - time.monotonic(), 0))
            requests[place](number)
            latencies.append(1000 * (time.monotonic() - due))
        return latencies

    with ThreadPoolExecutor(len(requests)) as pool:
        running = [pool.submit(client, place) for place in range(len(requests))]
        try:
            time.sleep(job_at)
            job()
        finally:
            job_s = time.monotonic() - start - job_at
            end = max(end, time.monotonic() + 1)
            job_is_done.set()
        latencies = [each for client_run in running for each in client_run.result()]
    return Figures(max(latencies), statistics.mean(latencies), len(latencies) / (time.monotonic() - start), job_s)
