"""Brute-force answers that share no code with the library, and random problems to ask them about."""

from itertools import combinations

import numpy as np

TIE = 1e-9


def shares(y, w):
    sums = np.bincount(y.astype(int), w)
    return sums[sums > 0] / w.sum()


def absolute_error(y, w):
    return min(np.average(np.abs(y - centre), weights=w) for centre in y)


def poisson(y, w):
    mean = np.average(y, weights=w)
    return np.inf if mean == 0 else np.average(y * np.log(np.where(y > 0, y, 1) / mean), weights=w)


IMPURITIES = {
    "gini": lambda y, w: 1 - (shares(y, w) ** 2).sum(),
    "entropy": lambda y, w: -(shares(y, w) * np.log2(shares(y, w))).sum(),
    "squared_error": lambda y, w: np.average((y - np.average(y, weights=w)) ** 2, weights=w),
    "absolute_error": absolute_error,
    "poisson": poisson,
}


def impurity_of(name):
    """The named impurity, averaged over the columns of y."""
    return lambda y, w: np.mean([IMPURITIES[name](column, w) for column in y.reshape(len(y), -1).T])


def decrease(impurity, y, w):
    """Scores a split of some rows by its decrease in impurity."""

    def gain(rows, left):
        sides = rows[left], rows[~left]
        after = sum(w[side].sum() * impurity(y[side], w[side]) for side in sides) / w[rows].sum()
        return impurity(y[rows], w[rows]) - after

    return gain


def cuts(values, categorical=False):
    """Every way to send some of these values left, in tie order."""
    missing = np.isnan(values)
    distinct = np.unique(values[~missing])
    if categorical:
        groups = [values == level for level in distinct] + [missing] * bool(missing.any())
        subsets = [one for size in range(1, len(groups)) for one in combinations(range(1, len(groups)), size)]
        for subset in sorted(subsets, key=lambda one: sum(2**level for level in one)):
            yield np.any([groups[level] for level in subset], axis=0)
        return
    for value in distinct[:-1]:
        yield values <= value
        if missing.any():
            yield (values <= value) | missing
    if missing.any() and len(distinct):
        yield ~missing


def rows_by_node(estimator, X):
    paths = estimator.decision_path(X).tocsc()
    return np.split(paths.indices, paths.indptr[1:-1])


def assert_greedy(estimator, X, y, w, gain, categorical=(), scale=1.0):
    """Every split is the first best one, or the most even if none gains; every leaf has to be one."""
    tree, depths = estimator.tree_, estimator.tree_.compute_node_depths() - 1
    members = [rows[w[rows] > 0] for rows in rows_by_node(estimator, X)]
    least_weight = estimator.min_weight_fraction_leaf * w.sum() * (1 - 1e-12)
    for node, rows in enumerate(members):
        assert tree.n_node_samples[node] == len(rows)
        assert np.isclose(tree.weighted_n_node_samples[node], w[rows].sum())
        candidates = [
            (gain(rows, left), feature, left)
            for feature in range(X.shape[1])
            for left in cuts(X[rows, feature], feature in categorical)
            if all(
                side.sum() >= estimator.min_samples_leaf and w[rows[side]].sum() >= least_weight
                for side in (left, ~left)
            )
        ]
        candidates = [one for one in candidates if one[0] > -TIE * scale]
        if not tree.children(node):
            pure = len(np.unique(y[rows], axis=0)) == 1
            limited = depths[node] == estimator.max_depth or len(rows) < estimator.min_samples_split
            assert pure or limited or not candidates
            continue
        top = max(one[0] for one in candidates)
        tied = [one for one in candidates if one[0] >= top - TIE * scale]
        if abs(top) <= TIE * scale:
            evenness = [min(w[rows[one[2]]].sum(), w[rows[~one[2]]].sum()) for one in tied]
            tied = [
                one for one, even in zip(tied, evenness, strict=True) if even >= max(evenness) * (1 - TIE)
            ]
        if depths[node] > 3:
            tied = [one for one in tied if one[1] == tree.feature[node]]
        assert tied[0][1] == tree.feature[node]
        left = np.isin(rows, members[tree.children_left[node]])
        if tied[0][1] in categorical:
            assert any(np.array_equal(left, one[2]) for one in tied)
        else:
            assert np.array_equal(left, tied[0][2])
        assert np.isclose(tree.gain[node], top, rtol=1e-6, atol=1e-8 * scale)


def problem(seed, criterion, n_rows=None, missing=False, outputs=1):
    """Features with ties, duplicates and a constant; targets; and weights with zeros, or None."""
    rng = np.random.default_rng(seed)
    n = n_rows or rng.integers(5, 70)
    few, some = rng.integers(0, 4, n), rng.integers(-300, 300, n)
    X = np.column_stack([few, rng.normal(size=n), some, rng.normal(size=n).round(1), few, np.ones(n)])
    X = X[:, rng.permutation(X.shape[1])].astype(rng.choice([np.float32, np.float64]))
    signal = few[:, None] + some[:, None] / 200 + rng.normal(size=(n, outputs))
    if criterion in ("gini", "entropy", "gain_ratio"):
        y = np.floor(signal).astype(int) % rng.choice([2, 2, 3, 9])
    else:
        y = np.abs(signal.round(rng.choice([0, 3])))
        y[0] += 1
    if missing:
        X[rng.random(X.shape) < 0.2] = np.nan
    weights = [None, rng.integers(0, 4, n).astype(float), rng.random(n)][seed % 3]
    if weights is not None:
        weights[0] = 1
    return X, y[:, 0] if outputs == 1 else y, weights


def assert_same_tree(one, other, exact=False):
    one, other = (getattr(source, "tree_", source) for source in (one, other))
    np.testing.assert_array_equal(one.feature, other.feature)
    np.testing.assert_array_equal(one.threshold, other.threshold)
    np.testing.assert_array_equal(one.missing_go_to_left, other.missing_go_to_left)
    np.testing.assert_allclose(one.value, other.value, rtol=0 if exact else 1e-9, atol=0 if exact else 1e-12)
    if np.isnan(one.threshold).any():
        assert list(map(one.categories, range(one.node_count))) == list(
            map(other.categories, range(one.node_count))
        )
