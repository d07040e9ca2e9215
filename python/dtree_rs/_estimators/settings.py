"""Checked settings for the engine."""

from dataclasses import dataclass, field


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
    root_depth: int = 0
    root_path: int = 0
    """With `root_depth`, where the root lies within a larger tree."""
    threads: int = 1
    # These two change the speed and never the tree. Tests and benchmarks set them.
    strategy: str | None = None
    portable: bool = False


@dataclass(frozen=True, slots=True)
class Stage:
    """How each stage of boosting is fitted."""

    learning_rate: float
    subsample: float
    second_order: bool
    l2: float
    ccp_alpha: float
