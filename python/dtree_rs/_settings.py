"""Checked settings for the engine."""

import os
from dataclasses import dataclass, field
from typing import Any

from . import _checks, _core


@dataclass(slots=True)
class Settings:
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    max_features: int | None = None
    max_leaf_nodes: int | None = None
    random_cuts: bool = False
    category_penalty: float = 0.0
    monotonic: list[int] = field(default_factory=list)
    id3_min_gain: float | None = None
    c45_min_weight: float | None = None
    max_bins: int | None = None
    seed: int = 0
    origin: tuple[int, int] = (0, 0)
    """The depth and path of the root within a larger tree."""
    threads: int = 1
    # These two change the speed and never the tree. Tests and benchmarks set them.
    strategy: str | None = None
    portable: bool = False


def count_threads(n_jobs: Any) -> int:
    """`None` is every usable core, capped by OMP_NUM_THREADS; -1 is every usable core, -2 all but one."""
    if n_jobs is not None and (not _checks.is_whole(n_jobs) or n_jobs == 0):
        _checks.refuse("n_jobs", n_jobs, "None or an integer other than 0")
    if n_jobs is not None and n_jobs > 0:
        return _checks.whole("n_jobs", n_jobs, 1)
    cores = _core.usable_cores()
    if n_jobs is not None:
        return max(1, cores + 1 + int(n_jobs))
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, max(1, int(cap))) if cap.isdecimal() else cores
