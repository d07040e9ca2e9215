"""The rules of ID3 and C4.5 on small cases worked out by hand."""

import numpy as np
import pandas as pd
import pytest
from helpers import column, forced, mixed_table
from reference import assert_same_tree, problem
from scipy import sparse

from dtree_rs import C45Classifier, ID3Classifier

WEATHER = pd.DataFrame(
    {
        "sky": ["sun", "sun", "sun", "sun", "rain", "rain", "rain", "cloud", "cloud", "cloud"],
        "wind": ["calm", "calm", "gale", "gale", "calm", "gale", "breeze", "calm", "gale", "breeze"],
    }
)
PLAY = [1, 1, 0, 0, 0, 0, 0, 1, 1, 1]


@pytest.mark.filterwarnings("ignore:.*none of the levels")
def test_id3_answers_for_levels_that_a_node_never_saw():
    tree = ID3Classifier().fit(WEATHER, PLAY)
    assert tree.tree_.categories(0) == [["cloud"], ["rain"], ["sun"]]
    for wind in ("breeze", "hurricane", None):
        assert tree.predict_proba([["sun", wind]]).tolist() == [[0.5, 0.5]]
    with pytest.raises(ValueError, match=r"children\(node\)"):
        _ = tree.tree_.children_left


@pytest.mark.filterwarnings("ignore:.*none of the levels")
def test_id3_takes_missing_as_a_level():
    tree = ID3Classifier().fit([["a"], ["b"], [None], [None], ["a"]], [0, 1, 2, 2, 0])
    assert tree.predict_proba([[None], ["new"]]).tolist() == [[0, 0, 1], [0.4, 0.2, 0.4]]


def test_id3_needs_a_gain_above_the_minimum():
    assert ID3Classifier().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]).get_n_leaves() == 1
    assert [
        ID3Classifier(min_gain=least).fit(column(0, 1), [0, 1]).get_n_leaves() for least in (0.99, 1)
    ] == [2, 1]


def test_id3_refuses_fractions():
    with pytest.raises(ValueError, match=r"Column 0.*C45Classifier"):
        ID3Classifier().fit(column(0.5, 1), [0, 1])


def test_many_empty_branches_share_one_leaf():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 1000, (5000, 2)), rng.integers(0, 2, 5000)
    tree = ID3Classifier().fit(X, y)
    assert tree.tree_.node_count < 8000
    assert tree.score(X, y) > 0.99


def test_c45_spreads_missing_values():
    X, y = column(1, 2, 3, 7, 8, 9, 10, 11, 12, np.nan), [0, 0, 0, 1, 1, 1, 1, 1, 1, 0]
    tree = C45Classifier(pruning=None).fit(X, y)
    assert tree.tree_.threshold[0] == 3
    np.testing.assert_allclose(tree.tree_.weighted_n_node_samples, [10, 3 + 1 / 3, 6 + 2 / 3])
    np.testing.assert_allclose(tree.predict_proba(column(20, np.nan)), [[0.1, 0.9], [0.4, 0.6]])
    assert tree.apply([[np.nan]]) == [2]
    assert tree.decision_path([[np.nan]]).indices.tolist() == [0, 1, 2]


@pytest.mark.filterwarnings("ignore:.*none of the levels")
def test_c45_takes_an_unknown_level_as_missing():
    tree = C45Classifier(pruning=None, min_samples_leaf=1).fit(pd.concat([WEATHER] * 3), PLAY * 3)
    np.testing.assert_array_equal(tree.predict_proba([["fog", "calm"]]), tree.predict_proba([[None, "calm"]]))


def test_many_valued_features_stay_out_of_the_average():
    # "id" gains 1 bit at a ratio of 0.30; "weak" gains 0.53 at 0.53, which is below their average.
    y = np.arange(20) // 10
    table = pd.DataFrame(
        {
            "id": [f"r{row // 2}" for row in range(20)],
            "weak": np.where(np.isin(np.arange(20), [*range(9), 10]), "p", "q"),
        }
    )
    assert C45Classifier(pruning=None).fit(table, y).tree_.feature[0] == 1
    assert C45Classifier(pruning=None).fit(pd.concat([table] * 2), np.tile(y, 2)).tree_.feature[0] == 0
    assert C45Classifier(pruning=None).fit(table[["id"]], y).get_n_leaves() == 10
    assert C45Classifier(pruning=None).fit(table.assign(weak="p"), y).get_n_leaves() == 1


@pytest.mark.parametrize(("n_rows", "least"), [(300, 15), (2000, 25)])
def test_a_side_needs_a_twentieth_of_the_rows_but_at_most_25(n_rows, least):
    X = np.arange(n_rows)[:, None]
    assert C45Classifier(pruning=None).fit(X, X[:, 0] < least - 2).tree_.n_node_samples[1] == least


def test_thresholds_snap_to_a_value_of_the_whole_column():
    X = [[0, 1.6]] * 6 + [[0, 1.8]] * 6 + [[1, 1.7]] * 12
    tree = C45Classifier().fit(X, [0] * 6 + [1] * 6 + [2] * 12).tree_
    assert tree.threshold[:2].tolist() == [0, 1.7]


@pytest.mark.parametrize("seed", range(4))
def test_c45_depends_on_no_unit_and_no_strategy(seed):
    X, y, _ = problem(seed, "gini", n_rows=6000, missing=seed % 2)
    X = np.where(np.abs(X) < 0.5, 0, X).astype(float)
    expected = C45Classifier(n_jobs=1).fit(X, y)
    for settings in ({"strategy": "presorted"}, {"strategy": "sort"}, {"threads": 2}):
        assert_same_tree(forced(expected, **settings).fit(X, y), expected)
    assert_same_tree(C45Classifier().fit(sparse.csr_array(X), y), expected)
    assert_same_tree(C45Classifier().fit(X, y, np.full(6000, 1 / 6000)), expected)
    np.testing.assert_array_equal(C45Classifier().fit(X * 2.0**-40, y).tree_.feature, expected.tree_.feature)


def test_c45_weights_are_counts():
    table, y, _ = mixed_table(0)
    table, counts = table[["job", "size", "owner"]].astype(str), np.arange(300) % 3
    assert_same_tree(
        C45Classifier().fit(table, y, counts),
        C45Classifier().fit(table.iloc[np.arange(300).repeat(counts)], y.repeat(counts)),
    )
