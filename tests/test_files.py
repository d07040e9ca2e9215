"""Saving and loading."""

import datetime as dt
import io
import json
import os
import pickle
import struct
import subprocess
import sys
import tempfile
import tracemalloc
import zlib
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import column, fitted
from sklearn.base import clone

import dtree_rs
from dtree_rs import DecisionTreeClassifier, load, save

SAVED = Path(__file__).parent / "saved"
"""One folder for each format version. Files in it never change: later releases must open them."""


@pytest.mark.parametrize(
    "path",
    sorted(SAVED.glob("*/*.dtree")) + sorted(SAVED.glob("*/*.pickle")),
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_released_models_open_whole(path):
    model = load(path) if path.suffix == ".dtree" else pickle.loads(path.read_bytes())
    expected = json.loads((path.parent / "answers.json").read_text())[path.stem]
    table = pd.read_csv(path.parent / "rows.csv", parse_dates=["since"])
    assert model.predict(table).tolist() == pytest.approx(expected["predictions"])
    plain = getattr(model, "model_", model)
    assert [plain.trees[-1].categories(node) for node in range(plain.trees[-1].node_count)] == expected[
        "categories"
    ]
    assert plain.trees[-1].impurity.tolist() == expected["impurities"]
    if path.suffix == ".pickle":
        assert model.get_params().keys() == type(model)().get_params().keys()
        assert path.parent.name != "1" or clone(model).get_params().get("category_penalty", 0) == 0
        assert len(getattr(model, "estimators_", [0])) > 0


@pytest.mark.parametrize(
    "labels",
    [
        [True, False],
        [2**62, -1],
        [1.0, 2.0],
        ["é", "\ud800"],
        [1, "one"],
        [b"a", b"b"],
        [Decimal("1.5"), Decimal(2)],
        [dt.date(2020, 1, 1), dt.date(2021, 1, 1)],
        np.array([0, 1], "M8[ns]"),
    ],
)
def test_labels_survive(labels, tmp_path):
    tree = DecisionTreeClassifier().fit(column(0, 1), labels)
    save(tree, tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").classes[0], tree.classes_, strict=True)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    (path := tmp_path / "model").write_text("old")
    with pytest.raises(ValueError, match="plain data"):
        save(DecisionTreeClassifier().fit(column(0, 1), [frozenset(), frozenset("a")]), path)

    def full(_):
        raise OSError("disk full")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="disk full"):
        save(DecisionTreeClassifier().fit(column(0, 1), [0, 1]), path)
    assert [(one, one.read_text()) for one in tmp_path.iterdir()] == [(path, "old")]


def test_a_newer_version_says_so(tmp_path):
    data = (SAVED / "1" / "DecisionTreeClassifier.dtree").read_bytes()
    (tmp_path / "model").write_bytes(data[:8] + struct.pack("<I", 99) + data[12:])
    with pytest.raises(ValueError, match=r"version 99.*upgrade"):
        load(tmp_path / "model")


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "C45Classifier", "GradientBoostingClassifier"])
@pytest.mark.filterwarnings("ignore")
def test_damaged_files_raise_value_error(name, tmp_path):
    rng, data, path = (
        np.random.default_rng(0),
        (SAVED / "1" / f"{name}.dtree").read_bytes(),
        tmp_path / "model",
    )
    for _ in range(500):
        at, changed = rng.integers(len(data)), bytearray(data)
        changed[at] ^= 1 << rng.integers(8)
        for damaged in (data[:at], changed, data + b"\0"):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"damaged|not a dtree_rs model|format version"):
                load(path)
        # With its checksum mended, the change is either refused or leaves a model that works.
        path.write_bytes(changed[:12] + struct.pack("<I", zlib.crc32(changed[32:])) + changed[16:])
        try:
            model = load(path)
        except ValueError:
            continue
        rows = rows_for(model.schema)
        assert len(model.predict(rows)) == 20
        assert model.is_ensemble or dtree_rs.export_rules(model)


def rows_for(schema):
    """The change may have renamed a column or a level."""

    def values(about):
        if about.levels is not None:
            return np.resize(np.array([*about.levels, None], object), 20)
        return (
            np.arange(0, 2 * 10**15, 10**14).astype("M8[us]")
            if about.kind == "datetime"
            else np.arange(20.0) ** 1.5
        )

    return {schema.name(index): values(schema.feature(index)) for index in range(schema.n_features)}


def test_a_read_only_file_is_not_replaced(tmp_path):
    (path := tmp_path / "model").write_text("old")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        save(DecisionTreeClassifier().fit(column(0, 1), [0, 1]), path)
    assert path.read_text() == "old"


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can give a file away")
def test_a_file_keeps_its_owner_and_mode(tmp_path):
    (path := tmp_path / "model").write_text("old")
    os.chown(path, 1234, 5678)
    path.chmod(0o640)
    save(DecisionTreeClassifier().fit(column(0, 1), [0, 1]), path)
    assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o777) == (1234, 5678, 0o640)


def test_pickles_name_only_modules_that_stay_where_they_are():
    X, y = np.arange(40.0).reshape(20, 2), np.arange(20) % 2
    estimators = [
        dtree_rs.DecisionTreeClassifier(pruning=dtree_rs.pruning.CostComplexityCV(cv=2)),
        dtree_rs.C45Classifier(pruning=dtree_rs.pruning.ErrorBased()),
        dtree_rs.RandomForestClassifier(2, criterion=dtree_rs.criteria.Entropy()),
        dtree_rs.GradientBoostingClassifier(n_estimators=2),
    ]
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(module)
            return super().find_class(module, name)

    for estimator in estimators:
        Recorder(io.BytesIO(pickle.dumps(estimator.fit(X, y)))).load()
    estimator_modules = ["boosting", "c45", "cart", "forest", "forest_base"]
    assert {module for module in named if module.startswith("dtree_rs")} == {
        "dtree_rs._format",
        "dtree_rs.criteria",
        "dtree_rs.pruning._cost_complexity",
        "dtree_rs.pruning._error_based",
        *(f"dtree_rs._estimators.{name}" for name in estimator_modules),
    }


@pytest.fixture(scope="module")
def tree():
    return DecisionTreeClassifier().fit({"age": [1, 2], "job": ["cook", "cook"]}, ["no", "yes"])


def saved(model, **options):
    buffer = io.BytesIO()
    save(model, buffer, **options)
    return buffer.getvalue()


class SlowStream(io.RawIOBase):
    """It cannot seek, and moves seven bytes at a time."""

    def __init__(self):
        self.data = bytearray()

    def write(self, data):
        self.data += data[:7]
        return len(data[:7])

    def readinto(self, buffer):
        size = min(7, len(buffer), len(self.data))
        buffer[:size] = self.data[:size]
        del self.data[:size]
        return size


def test_paths_bytes_and_streams_hold_the_same_file(tree, tmp_path):
    save(tree, tmp_path / "model")
    data, stream = (tmp_path / "model").read_bytes(), SlowStream()
    save(tree, stream)
    assert stream.data == data
    save(tree, stream, {"place": 2})
    for source in (data, bytearray(data), memoryview(data), stream):
        assert load(source).predict({"age": 2, "job": "cook"}).tolist() == ["yes"]
    assert load(stream).metadata["place"] == 2
    with pytest.raises(ValueError, match="damaged"):
        load(data + b"\0")


def test_a_writer_that_does_not_count_gets_each_byte_once(tree):
    class Writer(list):
        write = list.append

    save(tree, writer := Writer())
    assert b"".join(writer) == saved(tree)


@pytest.mark.parametrize("count", [0, None])
def test_a_stream_that_takes_nothing_is_an_error(tree, count):
    stream = SlowStream()
    stream.write = lambda data: count
    with pytest.raises(OSError, match="no more bytes"):
        save(tree, stream)


@pytest.mark.parametrize("length", [2**30, 2**64 - 1])
def test_a_damaged_length_allocates_little(tree, length):
    data, stream = saved(tree), SlowStream()
    stream.data += data[:24] + struct.pack("<Q", length) + data[32:]
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="cut short"):
            load(stream)
        assert tracemalloc.get_traced_memory()[1] < 2**23
    finally:
        tracemalloc.stop()


def test_what_is_no_binary_file_is_named(tree):
    with tempfile.NamedTemporaryFile("w+") as wrapped:
        for file, message in [(io.StringIO(), "text mode"), (wrapped, "text mode"), (None, "not NoneType")]:
            with pytest.raises(TypeError, match=message):
                save(tree, file)
            with pytest.raises(TypeError, match=message):
                load(file)


def test_metadata_survives_saving_again_and_pickling(tree):
    values = {"owner": "é\ud800", "folds": [0.1, 2**70, None, {"ok": True}]}
    version = {"dtree_rs": dtree_rs.__version__}
    model = load(saved(tree, metadata=values))
    model.metadata["folds"].clear()
    for copy in (model, load(saved(model)), pickle.loads(pickle.dumps(model))):
        assert copy.metadata == values | version
    assert load(saved(model, metadata={})).metadata == version
    assert tree.model_.metadata == load(SAVED / "1" / "ID3Classifier.dtree").metadata == {}


def circular():
    values = {}
    values["self"] = values
    return values


@pytest.mark.parametrize(
    ("metadata", "error", "message"),
    [
        ([1], TypeError, "must be a dict"),
        ({"a": {1: 2}}, TypeError, r"keys of metadata\['a'\]"),
        ({"a": [np.int64(1)]}, TypeError, r"metadata\['a'\]\[0\] is of type numpy.int64"),
        ({"a": np.nan}, ValueError, "is nan"),
        ({"dtree_rs": "1"}, ValueError, "reserved"),
        (circular(), ValueError, "contains itself"),
    ],
)
def test_bad_metadata_is_refused_before_any_write(tree, metadata, error, message):
    buffer = io.BytesIO()
    with pytest.raises(error, match=message):
        save(tree, buffer, metadata)
    assert buffer.getvalue() == b""


@pytest.mark.parametrize("kind", ["cart", "c45", "forest", "boosting"])
def test_a_loaded_model_describes_its_features(kind):
    estimator = fitted(kind, 0)[0]
    model = load(saved(estimator))
    model.feature_importances[:] = 0
    np.testing.assert_array_equal(model.feature_importances, estimator.feature_importances_)
    assert model.feature_names == tuple(estimator.feature_names_in_)


def test_a_model_needs_neither_scikit_learn_nor_scipy(tree):
    code = """
import io, pickle, sys, dtree_rs
model = pickle.loads(pickle.dumps(dtree_rs.load(sys.stdin.buffer)))
row = {"age": 2, "job": "cook"}
model.predict(row), model.predict_proba(row), model.apply(row), repr(model), model._repr_svg_()
model.feature_names, model.feature_importances, model.metadata
dtree_rs.save(model, io.BytesIO()), dtree_rs.export_sql(model, "sqlite", "proba")
assert not {"sklearn", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], input=saved(tree), check=True)


def test_a_stream_that_was_not_rewound_is_named():
    buffer = io.BytesIO()
    dtree_rs.save(dtree_rs.DecisionTreeClassifier().fit([[0], [1]], [0, 1]), buffer)
    with pytest.raises(ValueError, match=r"at its end\. After save, call seek\(0\)"):
        dtree_rs.load(buffer)
