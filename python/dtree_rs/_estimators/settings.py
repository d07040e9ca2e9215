"""Checked settings for the engine."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class GivenSplit:
    """A split that a node must make: at a threshold, between levels, or else where it gains most."""

    feature: int
    threshold: float | None = None
    left_codes: list[int] | None = None
    missing_left: bool | None = None
    """None leaves the side of missing values at a threshold to the search."""
    branch: int | None = None
    """The child that makes the next given split, or None for the last."""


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
    penalty_shares: list[float] = field(default_factory=list)
    """For each feature, the share of that which it pays. Empty means all of it."""
    monotonic: list[int] = field(default_factory=list)
    interactions: int | list[list[int]] | None = None
    """The most features that a path may split on, or sorted groups of which one must hold them all."""
    id3_min_gain: float | None = None
    c45_min_weight: float | None = None
    max_bins: int | None = None
    given: list[GivenSplit] = field(default_factory=list)
    lookahead: int = 0
    lookahead_alpha: float = 0.0
    """What a leaf costs in the trees that lookahead compares."""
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


@dataclass(frozen=True, slots=True)
class NativeLoss:
    """A loss that the engine has itself."""

    engine_name: str
    alpha: float
    n_scores: int
