"""The HTML page in a real browser."""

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


def test_the_page_says_which_rows_it_counts(page):
    table, y, _ = mixed_table(0)
    model = DecisionTreeClassifier(max_depth=2, class_weight="balanced").fit(table[:200], y[:200])
    page.set_content(dtree_rs.export_html(model, table[200:], y[200:]))
    assert "200 training rows" in page.text_content("body")
    assert "weighted" in page.text_content("#note")
    assert "rows given" in page.text_content("#note")
