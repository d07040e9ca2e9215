"""Timing, memory and tables for every benchmark."""

import argparse
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument(
        "--data", type=Path, help="a folder with letter.csv.gz and shuttle.csv.gz; else they are downloaded"
    )
    return options


def race(*jobs: Callable[[], Any], budget: float = 1.0) -> list[tuple[float, Any]]:
    """Each job's best time, with its result. Jobs take turns, each until it has used `budget` seconds."""
    best: list[tuple[float, Any]] = [(float("inf"), None)] * len(jobs)
    spent = [0.0] * len(jobs)
    while min(spent) < budget:
        for index, job in enumerate(jobs):
            turn_ends = min(budget, spent[index] + budget / 5)
            while spent[index] < turn_ends:
                start = time.perf_counter()
                result = job()
                seconds = time.perf_counter() - start
                best[index], spent[index] = (min(best[index][0], seconds), result), spent[index] + seconds
    return best


def status(field: str) -> int:
    """One of this process's memory figures, in bytes."""
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) * 1024


def peak_bytes(job: Callable[[], Any]) -> int:
    """How far the job raises resident memory, in a forked child. Needs Linux with glibc."""

    def measure() -> None:
        import ctypes

        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        before = status("VmRSS")
        job()
        sender.send(status("VmHWM") - before)

    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=measure)
    child.start()
    sender.close()
    peak = receiver.recv()
    child.join()
    return peak


def interrupt_delay(job: Callable[[], Any], wait: float) -> float:
    """How long the job goes on after a Ctrl-C that comes `wait` seconds into it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    threading.Timer(wait, os.kill, (os.getpid(), signal.SIGINT)).start()
    due = time.perf_counter() + wait
    try:
        job()
        time.sleep(wait)
    except KeyboardInterrupt:
        return time.perf_counter() - due
    raise RuntimeError("The job swallowed the interrupt.")


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: Any) -> None:
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )


def times(ratio: float) -> str:
    return f"{ratio:.1f}x" if ratio < 100 else f"{ratio:,.0f}x"
