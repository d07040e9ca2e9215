"""scikit-learn's installed tree tests, run against our classes."""

import os
import re
import subprocess
import sys
from pathlib import Path

# docs/migrating.md explains each of these to users.
DELIBERATE = {
    "test_almost_constant_feature": "values closer than 1e-7 are still different",
    "test_big_input": "input is not narrowed to float32",
    "test_missing_value_errors": "sparse input may have missing values",
    "test_min_weight_fraction_leaf_on_sparse_input": "a leaf at the limit is not lost to rounding",
    "test_huge_allocations": "a huge max_leaf_nodes reserves nothing",
    "test_friedman_mse_deprecation": "friedman_mse is squared_error, without a warning",
    **dict.fromkeys(
        [
            "test_class_weight_errors",
            "test_error",
            "test_min_sample_split_1_error",
            "test_sample_weight_invalid",
            "test_invalid_categorical",
            "test_fit_categorical_with_monotonic_constraint",
        ],
        "the error is worded differently",
    ),
    **dict.fromkeys(
        [
            "test_fit_categorical_with_absolute_error",
            "test_missing_values_raises",
            "test_predict_sparse_int64_indices_raises",
            "test_decision_tree_best_splitter_rejects_categorical_limits",
        ],
        "this is not refused",
    ),
    **dict.fromkeys(
        [
            "test_random_splitter_high_cardinality_categorical",
            "test_random_splitter_categorical_no_empty_child_underfitting",
        ],
        "levels of one row each are not split",
    ),
    "test_missing_values_best_splitter_on_equal_nodes_no_missing": "the first level goes right",
    **dict.fromkeys(
        [
            "test_build_pruned_tree_py",
            "test_build_pruned_tree_infinite_loop",
            "test_fit_categorical_raw_labels_are_reencoded",
            "test_fit_categorical_missing_values",
            "test_categorical_preprocessor_preserves_feature_order",
            "test_categorical_features_mixed_containers",
        ],
        "uses private attributes",
    ),
}
SWAP = """
import sys, dtree_rs, pytest, sklearn.ensemble, sklearn.tree
sklearn.tree.DecisionTreeClassifier = dtree_rs.DecisionTreeClassifier
sklearn.tree.DecisionTreeRegressor = dtree_rs.DecisionTreeRegressor
modules = [f"sklearn.tree.tests.{name}" for name in ("test_tree", "test_monotonic_tree")]
pytest.main(["-q", "-rfE", "--tb=no", "-p", "no:cacheprovider", "-k", "not Extra", "--pyargs", *modules])
"""


def test_only_the_deliberate_differences_show(tmp_path: Path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
    output = subprocess.run(
        [sys.executable, "-c", SWAP], cwd=tmp_path, env=environment, capture_output=True, text=True
    ).stdout
    assert int(re.search(r"(\d+) passed", output)[1]) > 250
    assert set(re.findall(r"^(?:FAILED|ERROR) \S*?::(\w+)", output, re.MULTILINE)) <= DELIBERATE.keys()
