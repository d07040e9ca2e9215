"""How many threads a job may use."""

import os
from typing import Any

from .. import _core
from .._input import checks


def count_threads(n_jobs: Any) -> int:
    """`None` is every usable core, capped by OMP_NUM_THREADS; -1 is every usable core, -2 all but one."""
    if n_jobs is not None and (not checks.is_whole(n_jobs) or n_jobs == 0):
        checks.refuse("n_jobs", n_jobs, "None or an integer other than 0")
    if n_jobs is not None and n_jobs > 0:
        return checks.whole("n_jobs", n_jobs, 1)
    cores = _core.usable_cores()
    if n_jobs is not None:
        return max(1, cores + 1 + int(n_jobs))
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, max(1, int(cap))) if cap.isdecimal() else cores
