"""Finding plugins by name."""

import os
import pickle
import subprocess
import sys
import textwrap
from importlib.util import find_spec

import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV

import dtree_rs
from dtree_rs import DecisionTreeClassifier, criteria, hookimpl

X, Y = load_iris(return_X_y=True)
needs_example = pytest.mark.skipif(
    find_spec("dtree_tsallis") is None, reason="examples/tsallis-plugin is not installed"
)


def provider(name):
    class Mine:
        @hookimpl
        def dtree_criteria(self):
            return {name: criteria.Entropy()}

    return Mine()


@pytest.fixture
def registered():
    plugin = provider("mine")
    dtree_rs.register(plugin)
    yield
    dtree_rs.unregister(plugin)
    assert "mine" not in dtree_rs.available()["criteria"]


def test_a_registered_name_works(registered):
    assert dtree_rs.available()["criteria"]["mine"] == "Mine"
    assert DecisionTreeClassifier(criterion="mine").fit(X, Y).tree_.impurity[0] == pytest.approx(
        1.585, abs=1e-3
    )


def test_a_worker_without_the_name_says_to_pass_the_object(registered):
    with pytest.raises(ValueError, match="pass the object"):
        GridSearchCV(DecisionTreeClassifier(), {"criterion": ["mine"]}, n_jobs=2, error_score="raise").fit(
            X, Y
        )


def test_an_unknown_name_lists_the_known():
    with pytest.raises(ValueError, match=r"Did you mean 'gini'.*gain_ratio, gini"):
        DecisionTreeClassifier(criterion="ginny").fit(X, Y)


def test_a_name_claimed_twice_names_both_and_changes_nothing():
    with pytest.raises(ValueError, match=r"'gini'.*'dtree_rs', 'Mine'"):
        dtree_rs.register(provider("gini"))
    assert dtree_rs.available()["criteria"]["gini"] == "dtree_rs"


def test_a_misspelt_hook_names_its_provider():
    class Sloppy:
        @hookimpl
        def dtree_criterias(self):
            return {}

    with pytest.raises(ValueError, match=r"Sloppy.*dtree_criterias"):
        dtree_rs.register(Sloppy())


@needs_example
def test_entry_point_names_and_objects_work_in_workers():
    from dtree_tsallis import Tsallis

    grid = {"criterion": ["tsallis", Tsallis(1.5), Tsallis(2), "gini"]}
    scores = (
        GridSearchCV(DecisionTreeClassifier(), grid, n_jobs=2, error_score="raise")
        .fit(X, Y)
        .cv_results_["mean_test_score"]
    )
    assert (scores[0], scores[2]) == (scores[1], scores[3])


def run(code, folder):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), *sys.path])}
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=environment,
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 0, done.stderr
    return done


def test_broken_installed_plugins_cost_a_warning_even_under_threads(tmp_path):
    hook = "import dtree_rs\n@dtree_rs.hookimpl\ndef dtree_criteria(): return "
    sources = {
        "sound": hook + "{'sound': dtree_rs.criteria.Gini()}",
        "unloadable": "import absent",
        "raising": hook + "1 / 0",
    }
    for name, source in sources.items():
        (tmp_path / f"{name}.py").write_text(source)
        (folder := tmp_path / f"{name}-1.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (folder / "entry_points.txt").write_text(f"[dtree_rs]\n{name} = {name}\n")
    code = """
        import sys, dtree_rs
        from concurrent.futures import ThreadPoolExecutor
        make = dtree_rs.DecisionTreeClassifier
        assert "sound" not in sys.modules
        fit = lambda _: make(criterion="sound").fit([[0], [1]], [0, 1]).get_n_leaves()
        print(list(ThreadPoolExecutor(8).map(fit, range(8))))
    """
    done = run(code, tmp_path)
    assert done.stdout.strip() == str([2] * 8)
    assert "'unloadable'" in done.stderr
    assert "'raising'" in done.stderr


def test_a_model_predicts_without_its_plugin_or_scikit_learn(tmp_path):
    tree = DecisionTreeClassifier(criterion=lambda stats: criteria.Gini().impurity(stats)).fit(X, Y)
    (tmp_path / "model").write_bytes(pickle.dumps(tree.model_))
    code = """
        import pickle, sys
        answer = pickle.load(open("model", "rb")).predict([[7, 3, 6, 2.2]])
        print(answer, {"sklearn", "scipy", "pluggy"} & set(sys.modules))
    """
    assert run(code, tmp_path).stdout.strip() == "[2] set()"
