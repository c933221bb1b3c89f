"""What some work costs, over every process that it starts."""

import contextlib
import ctypes
import resource
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

import psutil

PR_SET_CHILD_SUBREAPER = 36
SECONDS_BETWEEN_SAMPLES = 0.02

Work = Callable[[], object]


@dataclass
class Cost:
    wall: float
    cpu: float
    # Of the servers that were running already, which is to say moto.
    cloud_cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} s | {self.cpu:.2f} s | {self.megabytes:.0f} MB"


def cpu_of(processes: set[psutil.Process]) -> float:
    return sum(process.cpu_times().user + process.cpu_times().system for process in processes)


def times(work: Work) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds, and the CPU seconds of the servers that it calls."""
    # Adopting orphans keeps their CPU time in the sum.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    others = set(psutil.Process().children())
    served = cpu_of(others)
    used, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    work()
    wall = time.monotonic() - started
    psutil.wait_procs(set(psutil.Process().children()) - others)
    now = resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, now.ru_utime + now.ru_stime - used.ru_utime - used.ru_stime, cpu_of(others) - served


def peak_megabytes(work: Work) -> float:
    """Sums proportional set sizes, so that a program which several processes share counts once."""
    others, peak = set(psutil.Process().children(recursive=True)), 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        while wait([running], SECONDS_BETWEEN_SAMPLES).not_done:
            total = 0
            for process in set(psutil.Process().children(recursive=True)) - others:
                with contextlib.suppress(psutil.Error):
                    total += process.memory_full_info().pss
            peak = max(peak, total)
        running.result()
    return peak / 1e6


def compare(works: dict[str, Work], rounds: int) -> dict[str, Cost]:
    """Medians over rounds in which the works take turns. Sampling memory is slow, so it has a run of its own."""
    costs = [{name: (*times(work), peak_megabytes(work)) for name, work in works.items()} for _ in range(rounds)]
    return {name: Cost(*map(statistics.median, zip(*(one[name] for one in costs), strict=True))) for name in works}
