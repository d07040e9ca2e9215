"""Text, DOT, matplotlib, SVG and the HTML page."""

import io
import itertools
import shutil
import subprocess
import warnings
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import DEFAULTS, LOANS, assert_shows_awkward_text, awkward, column, mixed_table
from matplotlib import font_manager
from pages import run_page
from sklearn.datasets import load_iris
from sklearn.metrics import f1_score, make_scorer

import dtree_rs
from dtree_rs import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier, export_text
from dtree_rs.pruning import CostComplexityCV

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def texts_of(svg):
    return " ".join(
        element.text or "" for element in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    )


def test_text_of_the_loan_tree():
    assert export_text(
        DecisionTreeClassifier().fit(LOANS, DEFAULTS), max_depth=1, show_weights=True
    ).splitlines() == [
        "|--- marital == 'married'",
        "|   |--- weights: [4.00, 0.00] class: no",
        "|--- marital != 'married'",
        "|   |--- home == 'yes'",
        "|   |   |--- weights: [2.00, 0.00] class: no",
        "|   |--- home != 'yes'",
        "|   |   |--- truncated branch of depth 2",
    ]


@pytest.mark.parametrize(
    ("below", "above", "decimals", "shown"),
    [
        (1, 2, None, "1.5"),
        (23.13, 24.11, None, "23.62"),
        (1 / 3, 2 / 3 + 0.1, None, "0.55"),
        (1, 4 / 3, None, "1.16667"),
        (1e6, 1e6 + 1, None, "1000000.5"),
        (70, 85, None, "77.5"),
        (-1, 1, None, "0"),
        (1.9, 3, 2, "2.45"),
        (1, 1.001, 2, "1.0005"),
        (1e-20, 3e-20, None, "2e-20"),
    ],
)
def test_thresholds_have_six_digits_or_as_many_as_separate(below, above, decimals, shown):
    assert (
        export_text(DecisionTreeClassifier().fit(column(below, above), [0, 1]), decimals=decimals).split()[3]
        == shown
    )


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_dot_draws_awkward_text_and_every_kind_of_tree():
    def draw(model, **options):
        source = dtree_rs.export_graphviz(model, **options)
        return texts_of(
            subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True).stdout
        )

    assert_shows_awkward_text(draw(awkward()[0], filled=True, special_characters=True))
    table, y, values = mixed_table(0)
    assert "o'neil" in draw(
        ID3Classifier(max_depth=1).fit(table[["job"]], y), rotate=True, leaves_parallel=True
    )
    assert "(...)" in draw(
        DecisionTreeRegressor().fit(table, values), max_depth=1, filled=True, proportion=True
    )


def test_awkward_text_in_text_svg_and_plots():
    model, table, y = awkward()
    assert_shows_awkward_text(export_text(model))
    assert_shows_awkward_text(texts_of(model.model_._repr_svg_()))
    for draw in (
        dtree_rs.plot_tree,
        dtree_rs.plot_importances,
        lambda model: dtree_rs.plot_regions(model, table, y),
    ):
        draw(model)
        with plt.rc_context({"svg.fonttype": "none"}):
            plt.savefig(file := io.BytesIO(), format="svg")
        assert_shows_awkward_text(texts_of(file.getvalue()))


@pytest.mark.parametrize("size", [None, (9, 5)])
@pytest.mark.parametrize("model", [DecisionTreeClassifier(max_depth=4), C45Classifier(max_depth=2)])
def test_nodes_do_not_overlap(model, size):
    model.fit(*mixed_table(0)[:2])
    nodes = dtree_rs.plot_tree(model, filled=True, ax=size and plt.subplots(figsize=size)[1])
    plt.gcf().canvas.draw()
    boxes = [node.get_bbox_patch().get_window_extent() for node in nodes]
    assert len(boxes) == model.tree_.node_count
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
    assert size or nodes[0].get_fontsize() > 9


def test_regions_show_the_predictions():
    X, y = load_iris(return_X_y=True)
    model = DecisionTreeClassifier(max_depth=2).fit(X[:, 2:], y)
    image = dtree_rs.plot_regions(model, X[:, 2:], y).images[0].get_array()
    assert [image[0, 0], image[0, -1], image[-1, -1]] == [0, 1, 2]
    table, _, values = mixed_table(0)
    ax = dtree_rs.plot_regions(
        DecisionTreeRegressor(max_depth=4).fit(table, values), table, features=("job", "since")
    )
    assert ax.get_xticklabels()[0].get_text() == "clerk"


def test_the_pruning_curve_has_error_bars():
    model = DecisionTreeClassifier(pruning="ccp_cv").fit(*mixed_table(0)[:2])
    (bars,) = dtree_rs.plot_pruning_path(model).containers
    np.testing.assert_allclose(
        [np.ptp(line[:, 1]) / 2 for line in bars[2][0].get_segments()], model.pruning_path_.std_error
    )
    assert dtree_rs.plot_pruning_path(model.model_).get_ylabel() == "training impurity"


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (DecisionTreeClassifier(pruning="ccp_cv"), "Brier score\n(lower"),
        (DecisionTreeClassifier(pruning="ccp_cv", cost_matrix=[[0, 1], [3, 0]]), "expected cost\n(lower"),
        (DecisionTreeClassifier(pruning=CostComplexityCV(3, scoring="roc_auc")), "roc_auc\n(higher"),
        (DecisionTreeClassifier(pruning=CostComplexityCV(3, scoring=make_scorer(f1_score))), "f1_score"),
        (DecisionTreeRegressor(pruning="ccp_cv"), "mean squared error\n(lower"),
        (DecisionTreeRegressor(pruning="ccp_cv", criterion="absolute_error"), "mean absolute error"),
        (DecisionTreeRegressor(pruning="ccp_cv", criterion="poisson"), "Poisson deviance"),
    ],
)
def test_the_pruning_curve_names_its_score(model, name):
    table, y, _ = mixed_table(0)
    ax = dtree_rs.plot_pruning_path(model.fit(table, (y == "top").astype(int)))
    assert name in ax.get_ylabel()
    np.testing.assert_array_equal(ax.containers[0][0].get_ydata(), np.abs(model.pruning_path_.mean_score))


def test_the_pruning_curve_names_a_plugins_loss():
    X, y = np.arange(40)[:, None], np.arange(40) % 7 == 6
    model = DecisionTreeClassifier(
        criterion=run_page("docs/recipes.md")["Costs"](), pruning=CostComplexityCV(2)
    )
    model.fit(X, y, side_data=np.column_stack([20 * y, ~y]))
    assert "loss of Costs" in dtree_rs.plot_pruning_path(model).get_ylabel()


def test_the_pruning_curve_shows_alphas_and_the_choice_even_without_a_name():
    model = DecisionTreeClassifier(pruning=CostComplexityCV(rule="1se")).fit(*mixed_table(0)[:2])
    path = model.pruning_path_
    del path["score_name"], path["is_negated_loss"]
    ax = dtree_rs.plot_pruning_path(model)
    assert ax.get_ylabel().startswith("cross-validated score")
    lines = {line.get_label(): line for line in ax.lines}
    chosen = lines[f"chosen: {model.get_n_leaves()} leaves, alpha = {model.ccp_alpha_:.2g}"]
    limit = lines["one standard error from the best"].get_ydata()[0]
    assert chosen.get_xdata() == path.n_leaves[path.mean_score >= limit].min()
    (top,) = ax.child_axes
    alphas = dict(zip(path.n_leaves, path.ccp_alphas, strict=True))
    shown = [float(label.get_text()) for label in top.get_xticklabels()]
    assert shown == pytest.approx([alphas[n_leaves] for n_leaves in top.get_xticks()], rel=0.05)


def test_c45_shows_the_threshold_that_it_applies():
    for dtype in (np.float64, np.float32):
        model = C45Classifier().fit(np.array([[0.3], [0.36], [0.403], [0.5]], dtype), [0, 0, 1, 1])
        assert export_text(model).split()[3] == "0.36"


def test_a_long_set_of_levels_is_counted_and_still_says_missing():
    levels = [f"level number {code}" for code in range(100)]
    X, y = {"x": [*levels, *[None] * 9]}, [0] * 60 + [1] * 49
    source = dtree_rs.export_graphviz(DecisionTreeClassifier(category_penalty=0).fit(X, y))
    assert "and 57 more} or missing" in source.replace("\\n", " ")


def test_weighted_figures_say_so_and_decisions_are_not_shares():
    X, y = np.arange(20)[:, None], np.arange(20) % 7 == 6
    plain, weighted = (
        DecisionTreeClassifier(max_depth=1, class_weight=one).fit(X, y) for one in (None, "balanced")
    )
    assert ["weighted value" in dtree_rs.export_graphviz(one) for one in (plain, weighted)] == [False, True]
    assert [dtree_rs.export_rules(one)[0].get("weighted") for one in (plain, weighted)] == [None, True]
    costs = DecisionTreeClassifier(criterion=run_page("docs/recipes.md")["Costs"](), max_depth=1)
    costs.fit(X, y, side_data=np.column_stack([20 * y, ~y]))
    assert "confidence" not in dtree_rs.export_rules(costs)[0]
    assert "leaf_value = [0, 1]" in dtree_rs.export_graphviz(costs)
    assert "values: [0.00, 1.00]" in export_text(costs, show_weights=True)


def test_fill_colors():
    model = DecisionTreeClassifier().fit(column(0, 1), [0, 1])
    source = dtree_rs.export_graphviz(model, filled=True, fill_colors=["red", (0, 0, 1)])
    assert source.index('"#ff3333"') < source.index('"#3333ff"')
    with pytest.raises(ValueError, match="fill_colors has 1 elements"):
        dtree_rs.plot_tree(model, fill_colors=["red"])


@pytest.mark.skipif(
    not any("CJK" in path for path in font_manager.findSystemFonts()), reason="needs Noto CJK"
)
def test_chinese_names_are_drawn():
    X, y = pd.DataFrame({"年龄": [1, 2, 3, 4], "城市": ["北京", "上海"] * 2}), ["是", "否", "否", "否"]
    model = DecisionTreeClassifier().fit(X, y)
    with warnings.catch_warnings(action="error"):
        for draw in (
            dtree_rs.plot_tree,
            dtree_rs.plot_importances,
            lambda one: dtree_rs.plot_regions(one, X, y),
        ):
            draw(model)
            plt.savefig(file := io.BytesIO())
            assert file.tell() > 0
