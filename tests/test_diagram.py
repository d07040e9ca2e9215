"""The diagram of `export_svg`."""

import itertools
import re
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import assert_shows_awkward_text, awkward, fitted, mixed_table
from pages import run_page
from scipy import sparse

from dtree_rs import DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier, export_html, export_svg
from dtree_rs._export.layout import GAP, tidy_layout

SVG = "{http://www.w3.org/2000/svg}"


@dataclass
class Node:
    element: ElementTree.Element
    x: float
    y: float

    @property
    def texts(self):
        return texts_of(self.element)

    @property
    def fill(self):
        return parts(self.element, "box")[0].get("fill")


def parts(element, name):
    return element.findall(f".//*[@class='{name}']")


def texts_of(element):
    return [text.text or "" for text in element.iter(f"{SVG}text")]


def draw(*arguments, **options):
    return ElementTree.fromstring(export_svg(*arguments, **options).encode())


def numbers_in(text):
    return [float(number) for number in re.findall(r"-?[\d.]+", text)]


def nodes_of(svg):
    return {
        int(group[0].get("data-node")): Node(group[0], *numbers_in(group.get("transform")))
        for group in svg.findall(".//*[@data-node]/..")
    }


def legend_of(svg):
    return " ".join(texts_of(parts(svg, "legend")[0]))


def warmth(colour):
    red, _, blue = bytes.fromhex(colour[1:])
    return red - blue


def rare_target():
    """Three groups of 200 rows, of which 1%, 4% and 10% are bad."""
    y = np.concatenate([np.arange(200) < n_bad for n_bad in (2, 8, 20)])
    return np.repeat([0, 1, 2], 200)[:, None], np.where(y, "bad", "good")


@pytest.mark.parametrize("seed", range(20))
def test_the_layout_is_tidy(seed):
    rng = np.random.default_rng(seed)
    children, depths = {0: []}, [0]
    for node in range(1, 80):
        parent = int(rng.integers(max(node - 3 - seed, 0), node))
        children[parent].append(node)
        children[node] = []
        depths.append(depths[parent] + 1)
    widths = dict(enumerate(rng.uniform(10, 200, 80)))
    x = tidy_layout(children, widths)
    assert min(x[node] - widths[node] / 2 for node in x) == pytest.approx(0, abs=1e-9)
    level, gaps = [0], []
    while level := [child for node in level for child in children[node]]:
        gaps += [x[b] - x[a] - (widths[a] + widths[b]) / 2 for a, b in itertools.pairwise(level)]
    assert min(gaps) == pytest.approx(GAP)
    for node, below in children.items():
        assert not below or x[node] == pytest.approx((x[below[0]] + x[below[-1]]) / 2)


def test_a_leaf_stands_above_its_siblings_subtree():
    x = tidy_layout({0: [1, 2], 1: [], 2: [3, 4], 3: [], 4: []}, dict.fromkeys(range(5), 100))
    assert x[3] - x[1] < 100


@pytest.mark.parametrize("kind", ["cart", "regression", "stump", "id3", "c45"])
def test_nothing_overlaps_or_leaves_the_picture(kind):
    model, new = fitted(kind, 0)
    svg = draw(model, new)
    nodes = nodes_of(svg)
    assert sorted(nodes) == list(range(model.tree_.node_count))
    frames = []
    for node in nodes.values():
        for frame in parts(node.element, "box") + parts(node.element, "label"):
            left, top = node.x + float(frame.get("x")), node.y + float(frame.get("y"))
            frames.append([left, top, left + float(frame.get("width")), top + float(frame.get("height"))])
    starts, ends = np.array(frames)[:, :2], np.array(frames)[:, 2:]
    assert ((starts[:, None] < ends) & (starts < ends[:, None])).all(axis=2).sum() == len(frames)
    assert starts.min() > -0.02
    assert (ends.max(axis=0) < [float(svg.get("width")), float(svg.get("height"))]).all()


def test_branches_join_their_nodes_and_are_as_wide_as_their_rows():
    model = DecisionTreeClassifier(max_depth=3, min_samples_leaf=15, class_weight={"top": 9})
    tree = model.fit(*mixed_table(0)[:2]).tree_
    svg = draw(model)
    nodes, branches = nodes_of(svg), parts(svg, "branch")
    widths = np.array([float(branch.get("stroke-width")) for branch in branches])
    np.testing.assert_allclose(
        widths / tree.n_node_samples[1:], widths[0] / tree.n_node_samples[1], rtol=0.01
    )
    for parent in nodes:
        for child in tree.children(parent):
            *_, dx, _, dy = numbers_in(branches[child - 1].get("d"))
            height = float(parts(nodes[parent].element, "box")[0].get("height"))
            assert abs(nodes[child].x + dx - nodes[parent].x) < 18
            assert nodes[child].y + dy == pytest.approx(nodes[parent].y + height)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_a_rare_target_is_coloured_against_the_root(class_weight):
    model = DecisionTreeClassifier(class_weight=class_weight).fit(*rare_target())
    svg = draw(model)
    nodes = nodes_of(svg)
    low, middle, high = (nodes[leaf] for leaf in model.apply([[0], [1], [2]]))
    assert nodes[0].fill == "#ffffff"
    assert warmth(low.fill) < warmth(middle.fill) < 0 < 100 < warmth(high.fill)
    assert "Share of class bad" in legend_of(svg)
    assert ("weighted" in legend_of(svg)) == ("(weighted)" in " ".join(high.texts)) == bool(class_weight)
    if class_weight is None:
        assert high.texts == ["feature_0 > 1.5", "good", "10% bad", "33.3% \u00b7 200 rows", "#4"]
        assert "5% (root)" in legend_of(svg)


def test_costs_decide_the_class_that_is_shown():
    model = DecisionTreeClassifier(cost_matrix={("bad", "good"): 15}).fit(*rare_target())
    assert nodes_of(draw(model))[model.apply([[2]])[0]].texts[1:3] == ["bad", "10% bad"]


def test_a_rare_class_among_many_shows_where_it_gathers():
    y = ["a"] * 120 + ["b"] * 80 + ["a"] * 60 + ["b"] * 20 + ["c"] * 20
    nodes = nodes_of(draw(DecisionTreeClassifier().fit([[0]] * 200 + [[1]] * 100, y)))
    assert nodes[2].texts[1:3] == ["a", "20% c"]
    letters = list("ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    assert " ".join(letters) in legend_of(draw(DecisionTreeClassifier().fit(np.arange(26)[:, None], letters)))


def test_regression_tells_close_means_apart():
    nodes = nodes_of(draw(DecisionTreeRegressor().fit([[0], [1]], [1e6 + 0.25, 1e6 + 0.75])))
    assert [nodes[1].texts[1], nodes[2].texts[1]] == ["1,000,000.25", "1,000,000.75"]
    assert warmth(nodes[1].fill) < 0 < warmth(nodes[2].fill)


def test_a_plugins_values_are_not_shares():
    X, y = np.arange(20)[:, None], np.arange(20) % 7 == 6
    model = DecisionTreeClassifier(criterion=run_page("docs/recipes.md")["Costs"](), max_depth=1)
    svg = draw(model.fit(X, y, side_data=np.column_stack([20 * y, ~y])), X, y)
    assert parts(svg, "shares") == []
    assert not re.search("% (True|False)", "".join(svg.itertext()))


def test_awkward_names_stay_text_in_a_plain_svg():
    svg = draw(*awkward())
    assert_shows_awkward_text(" ".join(texts_of(svg)))
    assert {one.tag.removeprefix(SVG) for one in svg.iter()} == {"svg", "g", "rect", "path", "text", "title"}
    assert svg.findall(".//*[@id]") == []
    X, y = {"\x00{dx}\ufffe]]>": ["\x1b&", "<\x0b"]}, ["\x08", ""]
    assert "\\x00{dx}\\ufffe]]>" in " ".join(texts_of(draw(DecisionTreeClassifier().fit(X, y), X, y)))


def test_a_long_set_of_levels_is_counted_and_still_says_missing():
    X, y = {"x": [*(f"level {code}" for code in range(100)), *[None] * 9]}, [0] * 60 + [1] * 49
    nodes = nodes_of(draw(DecisionTreeClassifier(category_penalty=0).fit(X, y), X, y))
    assert "and 57 more} or missing" in " ".join(nodes[1].texts + nodes[2].texts)
    assert nodes[1].element.find(f"{SVG}title").text.count("level") == 60
    assert {"58 more", "38 more", "109 given rows, 9 missing"} < set(nodes[0].texts)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, sparse.coo_matrix])
def test_a_histogram_counts_the_given_rows_on_their_sides_of_the_threshold(form):
    model = DecisionTreeClassifier().fit([[2], [4.4]], [0, 1])
    X = np.append(np.linspace(0, 10, 199), 1e9)[:, None]
    svg = draw(model, form(X), (X[:, 0] > 3.2).astype(int))
    (chart,), (line,) = parts(svg, "distribution"), parts(svg, "threshold")
    heights = {}
    for bar in chart.findall(f"{SVG}rect")[:-2]:
        side = (float(bar.get("x")) > float(line.get("x")), bar.get("fill"))
        heights[side] = heights.get(side, 0) + float(bar.get("height"))
    left, right = heights.values()
    assert left / (left + right) == pytest.approx((X <= 3.2).mean(), abs=0.002)
    assert "200 given rows" in texts_of(chart)
    assert "2 training rows" in legend_of(svg)


@pytest.mark.parametrize(
    "values", [[-1e308, 1e308], [0, 5e-324], [1, np.nan], [1e17, 1e17 + 16], [False, True]]
)
def test_histograms_of_extreme_values(values):
    X = pd.DataFrame({"x": values})
    model = DecisionTreeRegressor().fit(X, [0, 1])
    for rows in (X, X[:1]):
        assert len(parts(draw(model, rows), "distribution")) == 1


def test_empty_leaves_say_so():
    X = pd.DataFrame({"a": list("xxxxyyyyyy"), "b": list("ppqqpqrrrp")})
    model = ID3Classifier().fit(X, [0, 0, 1, 1, 2, 2, 2, 2, 2, 2])
    (empty,) = np.flatnonzero(model.tree_.n_node_samples == 0)
    node = nodes_of(draw(model, X))[empty]
    assert "no rows" in node.texts
    assert parts(node.element, "shares") == []


def test_several_outputs():
    X = [[0], [1]]
    for model, y, shown in [
        (DecisionTreeClassifier(), [["a", "c"], ["b", "d"]], ["y[0]: b", "y[1]: d"]),
        (DecisionTreeRegressor(), [[1, 2], [3, 4]], ["y[0]: 3", "y[1]: 4"]),
    ]:
        assert nodes_of(draw(model.fit(X, y), X, y))[2].texts[1:3] == shown


def test_max_depth_counts_what_it_hides_and_notebooks_show_the_top():
    X = np.arange(64)[:, None]
    model = DecisionTreeRegressor().fit(X, X[:, 0])
    assert [node.texts[-1] for node in nodes_of(draw(model, max_depth=1)).values()] == [
        "#0",
        *["+62 nodes"] * 2,
    ]
    assert model.model_._repr_svg_() == export_svg(model, max_depth=3)


def test_ten_thousand_nodes_and_great_depth():
    X = np.arange(5001)[:, None]
    assert export_svg(DecisionTreeRegressor().fit(X, X[:, 0])).count('class="node"') == 10_001
    deep = DecisionTreeClassifier().fit(X[:1500], X[:1500, 0] % 2)
    assert deep.get_depth() > 1000
    assert export_svg(deep).count('class="node"') == deep.tree_.node_count


@pytest.mark.parametrize("export", [export_svg, export_html])
def test_refusals(export):
    X, y = rare_target()
    model = DecisionTreeClassifier().fit(X, y)
    with pytest.raises(ValueError, match="together with X"):
        export(model, y=y)
    with pytest.raises(ValueError, match="Row 0 of y"):
        export(model, X, ["new", *y[1:]])
    with pytest.raises(ValueError, match="single tree"):
        export(fitted("forest", 0)[0])


def test_the_mean_of_centred_targets_shows_as_zero():
    X = np.random.default_rng(0).normal(size=(100, 1))
    tree = DecisionTreeRegressor(max_depth=1).fit(X, X[:, 0] - X.mean() + 1e-15)
    assert tree.tree_.value[0, 0, 0] != 0
    assert "0 (root)" in export_svg(tree)
    assert "e-1" not in export_svg(tree)
