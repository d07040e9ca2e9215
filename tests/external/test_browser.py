"""The HTML page in a real browser."""

import itertools
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import assert_shows_awkward_text, awkward, mixed_table
from playwright.sync_api import sync_playwright

import dtree_rs
from dtree_rs import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor


@pytest.fixture(scope="module")
def browser():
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


def boxes(page, selector=".box"):
    return page.locator(selector).evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")


def assert_no_overlap(page):
    for one, other in itertools.combinations(boxes(page, ".box, .label"), 2):
        across = min(one["right"], other["right"]) - max(one["left"], other["left"])
        down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
        assert min(across, down) <= 0


def click_node(page, node):
    page.click(f'[data-node="{node}"] .box', position={"x": 5, "y": 5})


def test_the_page_shows_awkward_text_and_folds(page):
    page.set_content(dtree_rs.export_html(*awkward()))
    for part in ("#tree", "#legend", "#fields"):
        assert "</script><b id" in page.text_content(part)
    assert_shows_awkward_text(page.text_content("#tree"))
    assert [page.locator(one).count() for one in ("#bold", ".node", ".distribution")] == [0, 13, 6]
    click_node(page, 0)
    assert page.locator(".node").count() == 1
    assert page.locator(".subtree").is_visible()
    page.keyboard.press("Enter")
    assert page.locator(".node").count() == 13


def test_the_unfolded_page_is_the_svg(page):
    table, y, _ = mixed_table(0)
    model = DecisionTreeClassifier(max_depth=4).fit(table, y)
    read = """all => Object.fromEntries(all.map(node => {
        const { e, f } = node.closest("[transform]").transform.baseVal[0].matrix;
        return [node.dataset.node, [e.toFixed(1), f, node.querySelector(".box").outerHTML]];
    }))"""
    page.set_content(dtree_rs.export_svg(model, table, y))
    expected = page.locator(".node").evaluate_all(read)
    page.set_content(dtree_rs.export_html(model, table, y))
    page.click("#unfold")
    assert page.locator(".node").evaluate_all(read) == expected


@pytest.mark.parametrize("make", [DecisionTreeClassifier, C45Classifier])
def test_folding_stays_compact_without_overlaps(page, make):
    table, y, _ = mixed_table(0, 600)
    page.set_content(dtree_rs.export_html(make().fit(table, y), table, y))
    rng = np.random.default_rng(0)
    for _ in range(12):
        folded = page.locator('[aria-expanded="false"]')
        folded.nth(int(rng.integers(folded.count()))).dispatch_event("click")
        page.click("#fit")
        assert_no_overlap(page)
        drawn = boxes(page)
        width = max(box["right"] for box in drawn) - min(box["left"] for box in drawn)
        assert width < sum(box["width"] for box in drawn)


def test_text_stays_inside_its_box(page):
    names = ["申请人的年龄和工作年限合计" * 3, "WWW MMM " * 9, "Ünïcödé Щука"]
    table = pd.DataFrame(np.random.default_rng(0).random((200, 3)) * 1e7, columns=names)
    y = np.array(["违约客户" * 9, "W" * 12, "ok"])[table.to_numpy().argmax(axis=1)]
    page.set_content(dtree_rs.export_svg(DecisionTreeClassifier(max_depth=3).fit(table, y), table, y))
    outside = page.locator(".node text").evaluate_all("""all => all.filter(text => {
        const frame = text.closest(".condition, .node").querySelector(":scope > rect");
        const inner = text.getBoundingClientRect(), outer = frame.getBoundingClientRect();
        return inner.left < outer.left || inner.right > outer.right;
    }).map(text => text.textContent)""")
    assert outside == []


def test_hover_zoom_and_pan(page):
    levels = [f"level {code}" for code in range(60)]
    model = DecisionTreeClassifier(category_penalty=0).fit({"x": levels}, [0, 1] * 30)
    page.set_content(dtree_rs.export_html(model))
    page.hover('[data-node="1"] .box', position={"x": 5, "y": 5})
    assert page.text_content("#path").count("level") == 30
    before = boxes(page)[0]
    page.click("#zoom-in")
    zoomed = boxes(page)[0]
    assert zoomed["width"] == pytest.approx(1.4 * before["width"], rel=0.02)
    page.click("#fit")
    page.mouse.move(before["left"] + 9, before["top"] + 9)
    page.mouse.down()
    page.mouse.move(before["left"] + 59, before["top"] + 9, steps=3)
    page.mouse.up()
    assert boxes(page)[0]["left"] == pytest.approx(before["left"] + 50, abs=1)
    assert page.locator(".node").count() == 3


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(),
        DecisionTreeClassifier(max_depth=3, cost_matrix=[[0, 1, 1], [1, 0, 1], [9, 9, 0]]),
        C45Classifier(),
    ],
)
def test_the_form_traces_a_row_to_its_prediction(page, model):
    table, y, _ = mixed_table(0)
    model.fit(table, y)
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
        (label,) = model.predict(row)
        share = model.predict_proba(row)[0, list(model.classes_).index(label)]
        assert page.text_content("#result") == f"{label} ({share:.1%})"
        assert page.evaluate("[...traced].sort((a, b) => a - b)") == sorted(model.decision_path(row).indices)
        assert page.locator(".node.traced").count() > 0


def test_a_page_of_ten_thousand_nodes_builds_only_what_is_in_the_window(page):
    X = np.arange(5001)[:, None]
    model = DecisionTreeRegressor().fit(X, X[:, 0])
    page.set_content(dtree_rs.export_html(model, X))
    assert page.locator(".node").count() == 15
    page.click("#unfold")
    assert 15 < page.locator(".node").count() < 1000
    page.fill("#fields input", "4321")
    page.click("#form button")
    assert page.text_content("#result") == "4321.000"
    assert page.locator(f'.traced[data-node="{model.apply([[4321]])[0]}"]').is_visible()


def test_the_page_says_which_rows_it_counts(page):
    table, y, _ = mixed_table(0)
    model = DecisionTreeClassifier(max_depth=2, class_weight="balanced").fit(table[:200], y[:200])
    page.set_content(dtree_rs.export_html(model, table[200:], y[200:]))
    assert "200 training rows" in page.text_content("body")
    assert "weighted" in page.text_content("#legend")
    assert "100 given rows" in page.text_content('[data-node="0"]')
