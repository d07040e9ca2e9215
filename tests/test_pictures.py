"""Text, DOT, matplotlib, SVG and the HTML page."""

import io
import itertools
import shutil
import subprocess
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import AWKWARD, DEFAULTS, LOANS, column, mixed_table
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_iris

import dtree_rs
from dtree_rs import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier, export_text

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")
SHOWN = [text.replace("\n", "\\n") for text in AWKWARD]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def awkward():
    """A tree that shows every awkward text as a feature and as a class, and its data."""
    table = pd.DataFrame(np.eye(7)[:, :6], columns=AWKWARD)
    y = [*AWKWARD, "plain"]
    return DecisionTreeClassifier().fit(table, y), table, y


def texts_of(svg):
    return " ".join(
        element.text or "" for element in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    )


def assert_shows_awkward_text(text):
    assert [shown for shown in SHOWN if "".join(shown.split()) not in "".join(text.split())] == []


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
        (1.234, 9.876, None, "6"),
        (70, 85, None, "80"),
        (-1, 1, None, "0"),
        (1.9, 3, 2, "2.45"),
        (1, 1.001, 2, "1.0005"),
        (1e-20, 3e-20, None, "2e-20"),
    ],
)
def test_thresholds_have_the_fewest_digits_that_separate(below, above, decimals, shown):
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


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: problems.append(request))
    yield page
    page.close()
    assert problems == []


def test_the_page_shows_awkward_text_and_folds(page):
    page.set_content(dtree_rs.export_html(*awkward()))
    assert_shows_awkward_text(page.text_content("#tree"))
    assert (page.locator("#bold").count(), page.locator(".node").count(), page.locator(".chart").count()) == (
        0,
        13,
        6,
    )
    page.click("#node-0 button")
    assert page.locator(".node").count() == 1


@pytest.mark.parametrize("make", [DecisionTreeClassifier, C45Classifier])
def test_the_form_traces_a_row_to_its_prediction(page, make):
    table, y, _ = mixed_table(0)
    model = make().fit(table, y)
    page.set_content(dtree_rs.export_html(model, table, y))
    for index in range(8):
        for field in page.locator("#fields [name]").all():
            value = table.astype(object).iloc[index, int(field.get_attribute("name"))]
            if field.evaluate("field => field.tagName") == "SELECT":
                field.select_option(label="(missing)" if pd.isna(value) else repr(value))
            else:
                field.fill(
                    ""
                    if pd.isna(value)
                    else f"{value:%Y-%m-%dT%H:%M}"
                    if isinstance(value, pd.Timestamp)
                    else str(value)
                )
        page.click("#form button")
        row = table[index : index + 1]
        assert (
            page.text_content("#result") == f"{model.predict(row)[0]} ({model.predict_proba(row).max():.1%})"
        )
        assert page.locator(".traced").count() == model.decision_path(row).nnz


def test_a_large_page_builds_only_what_is_unfolded(page):
    X = np.arange(5001)[:, None]
    page.set_content(dtree_rs.export_html(DecisionTreeRegressor().fit(X, X[:, 0]), X))
    assert page.locator(".node").count() < 100
    page.click("#unfold")
    assert page.locator(".node").count() == 10_001
