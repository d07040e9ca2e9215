"""Ten times the usual size: time, memory and Ctrl-C on ten million rows, and the peers at depth 8."""

from functools import partial

import numpy as np
import sklearn.tree
from data import load
from harness import header, interrupt_delay, parser, peak_bytes, race, row, times
from trees import fit_ydf

import dtree_rs


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--no-peers", action="store_true", help="they take about ten minutes")
    with_peers = not options.parse_args().no_peers
    X, y = load("cls10m")
    header("depth", "seconds", "speed-up on two threads", "leaves", "peak memory, of input")
    for depth in (8, None):
        fits = [partial(dtree_rs.DecisionTreeClassifier(max_depth=depth, n_jobs=n).fit, X, y) for n in (1, 2)]
        (one, tree), (two, _) = race(*fits)
        beyond_tree = peak_bytes(fits[0]) - sum(buffer.nbytes for buffer in tree.tree_._core.buffers())
        row(depth or "any", one, times(one / two), tree.get_n_leaves(), times(beyond_tree / X.nbytes))
    header("slowest Ctrl-C, seconds")
    row(max(interrupt_delay(fit, wait) for fit in fits for wait in (0.1, 0.5, 1.3, 2.1, 3.4, 4.6, 6)))
    if with_peers:
        columns = {f"x{index}": np.ascontiguousarray(column) for index, column in enumerate(X.T)} | {"y": y}
        (ours, tree), (theirs, peer), (presorted, _) = race(
            partial(dtree_rs.DecisionTreeClassifier(max_depth=8, n_jobs=1).fit, X, y),
            partial(sklearn.tree.DecisionTreeClassifier(max_depth=8, random_state=0).fit, X, y),
            partial(fit_ydf, columns, False, 8, "PRESORT"),
        )
        header("depth", "vs scikit-learn", "vs YDF, presorted", "training loss, ours / scikit-learn's")
        losses = " / ".join(f"{1 - model.score(X, y):.4f}" for model in (tree, peer))
        row(8, times(theirs / ours), times(presorted / ours), losses)


if __name__ == "__main__":
    main()
