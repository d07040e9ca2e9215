"""The library inside someone else's process."""

import json
import os
import runpy
import subprocess
import sys
import textwrap
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import DEFAULTS, LOANS, cart, mixed_table
from pages import ROOT
from reference import assert_same_tree

import dtree_rs
from dtree_rs import criteria

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals and /proc")
PRELUDE = """
import os, signal, sys, threading, time
import numpy as np
import dtree_rs
from dtree_rs import *
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
rng = np.random.default_rng(0)
X, y = rng.random((60_000, 10)), rng.integers(0, 2, 60_000)
gini = lambda stats: dtree_rs.criteria.Gini().impurity(stats)
status = lambda field: int(open("/proc/self/status").read().split(field + ":")[1].split()[0])
"""


def run(code, **variables):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    assert "panicked" not in done.stderr
    return done.stdout.strip()


@linux_only
@pytest.mark.parametrize(
    "estimator",
    [
        "DecisionTreeClassifier(n_jobs=1)",
        "DecisionTreeClassifier(n_jobs=2)",
        "DecisionTreeRegressor(criterion='absolute_error')",
        "DecisionTreeClassifier(max_depth=50, lookahead=10**6, n_jobs=1)",
        "DecisionTreeClassifier(max_depth=10**6, lookahead=4, n_jobs=2)",
        "C45Classifier()",
        "RandomForestClassifier(1000, n_jobs=2)",
        "GradientBoostingClassifier(n_estimators=10**6)",
    ],
)
def test_ctrl_c_stops_a_fit_that_would_take_hours(estimator):
    """The signal comes from another Python thread, which therefore runs during the fit."""
    code = f"""
        X, y, estimator = np.arange(2e6)[:, None].repeat(2, 1), np.arange(2_000_000) // 30 % 2, {estimator}
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            estimator.fit(X, y)
        except KeyboardInterrupt:
            print("stopped", hasattr(estimator, "model_"))
    """
    assert run(code) == "stopped False"


@linux_only
def test_a_forked_child_works_after_its_parent_used_threads():
    code = """
        leaves = DecisionTreeClassifier(n_jobs=2).fit(X, y).get_n_leaves()
        if os.fork() == 0:
            os._exit(DecisionTreeClassifier(n_jobs=2).fit(X, y).get_n_leaves() != leaves)
        print(os.wait()[1])
    """
    assert run(code) == "0"


@linux_only
def test_a_job_too_large_raises_memory_error_and_the_process_lives():
    code = """
        import resource
        X, y, outcomes = rng.random((400_000, 10), np.float32), rng.random(400_000), []
        DecisionTreeRegressor().fit(X[:99], y[:99])
        for spare in (*range(2, 130, 8), 2000):
            cap = (status("VmSize") + spare * 1024) * 1024
            resource.setrlimit(resource.RLIMIT_AS, (cap, resource.RLIM_INFINITY))
            try:
                outcomes.append(DecisionTreeRegressor(n_jobs=1).fit(X, y).get_n_leaves())
            except MemoryError:
                outcomes.append("refused")
        print(outcomes[0], outcomes[-1])
    """
    assert run(code) == "refused 400000"


@linux_only
@pytest.mark.parametrize(
    ("limit", "data", "job"),
    [
        (
            "AS",
            "X, y = X[:, :1], X[:, 1]",
            "split_table(X, y, 'mse', every_cut=True)",
        ),
        (
            "DATA",
            "X, y = sparse.random_array((4000, 100_000), density=3e-4, rng=0).tocsr(), y[:4000]",
            "DecisionTreeClassifier(max_depth=5).fit(X, y)",
        ),
        ("DATA", "X = rng.integers(0, 20_000, (60_000, 3))", "ID3Classifier(n_jobs=1).fit(X, y)"),
        ("DATA", "X[X < 0.2] = np.nan", "C45Classifier(max_depth=4, n_jobs=1).fit(X, y)"),
        ("AS", "pass", "RandomForestClassifier(2, n_jobs=2).fit(X, y).predict(X)"),
        ("AS", "pass", "GradientBoostingRegressor(n_estimators=2, loss='quantile', n_jobs=1).fit(X, y)"),
    ],
)
def test_any_memory_cap_gives_memory_error_or_the_result(limit, data, job):
    code = f"""
        import resource
        from scipy import sparse
        DecisionTreeClassifier().fit(X[:9], y[:9])
        {data}
        outcomes = set()
        for spare in (*(int(300 * 1.6**step) for step in range(11)), 2_000_000):
            if os.fork() == 0:
                cap = (status({"VmSize" if limit == "AS" else "VmData"!r}) + spare) * 1024
                resource.setrlimit(resource.RLIMIT_{limit}, (cap, resource.RLIM_INFINITY))
                try:
                    {job}
                except MemoryError:
                    os._exit(3)
                os._exit(0)
            outcomes.add(os.waitstatus_to_exitcode(os.wait()[1]))
        print(sorted(outcomes))
    """
    assert (
        run(code, OPENBLAS_NUM_THREADS="1", MALLOC_ARENA_MAX="1", MALLOC_MMAP_THRESHOLD_="100000") == "[0, 3]"
    )


@linux_only
def test_c45_shares_missing_rows_among_many_levels_in_little_memory():
    code = """
        import resource
        codes = rng.integers(0, 2000, 20_000)
        X = np.column_stack([np.where(rng.random(20_000) < 0.2, np.nan, codes), rng.random(20_000)])
        tree = C45Classifier(categorical_features=[0], max_depth=2, n_jobs=1)
        tree.fit(X[:99], codes[:99] % 2)
        resource.setrlimit(resource.RLIMIT_DATA, ((status("VmData") + 40_000) * 1024, resource.RLIM_INFINITY))
        print(len(tree.fit(X, codes % 2).tree_.children(0)))
    """
    assert run(code) == "2000"


@linux_only
def test_fits_leave_no_threads_and_no_objects_behind():
    code = """
        import gc
        def fit():
            tree = DecisionTreeClassifier(criterion=gini, stopping="mdl", pruning="pessimistic")
            tree.fit(X[:30], y[:30]).predict(X[:9])
        def blocks():
            # The interpreter's caches fill at a pace that depends on addresses and timing.
            getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
            gc.collect()
            return sys.getallocatedblocks()
        threads = lambda: set(os.listdir("/proc/self/task"))
        [fit() for _ in range(200)]
        earlier_threads, earlier_blocks = threads(), blocks()
        [fit() for _ in range(2000)]
        DecisionTreeClassifier(n_jobs=2, max_depth=3).fit(X, y)
        # A thread that has been joined stays listed until the kernel has cleared it away.
        while threads() - earlier_threads:
            time.sleep(0.01)
        print(blocks() - earlier_blocks < 500)
    """
    assert run(code) == "True"


def test_fits_and_predictions_from_many_threads_are_right():
    table, y, _ = mixed_table(0, 3000)
    expected = cart("gini").fit(table, y)
    answers = expected.predict(table)

    def work(turn):
        criterion = "gini" if turn % 2 else lambda stats: criteria.Gini().impurity(stats)
        assert_same_tree(cart(criterion, n_jobs=2).fit(table, y), expected)
        return (expected.model_.predict(table) == answers).all()

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(16)))


def test_changing_the_input_during_a_fit_breaks_nothing():
    rng = np.random.default_rng(0)
    X, y, done = (
        rng.integers(0, 9, (100_000, 4)).astype(float),
        rng.integers(0, 2, 100_000),
        threading.Event(),
    )

    def scribble():
        while not done.is_set():
            X[rng.integers(len(X), size=999)] = rng.choice([np.nan, 1e9, -3, 0.5])

    (thread := threading.Thread(target=scribble)).start()
    try:
        assert all(set(cart("gini", max_depth=6).fit(X, y).predict(X)) <= {0, 1} for _ in range(5))
    finally:
        done.set()
        thread.join()


def test_loading_and_predicting_import_nothing_heavy(tmp_path):
    dtree_rs.save(cart("gini").fit(LOANS, DEFAULTS), tmp_path / "model")
    code = """
import sys, dtree_rs
answer = dtree_rs.load(sys.argv[1]).predict({"home": "no", "marital": "single", "income": 85})
print(answer, {"sklearn", "scipy", "pandas", "narwhals", "pluggy"} & set(sys.modules))
"""
    assert (
        subprocess.check_output([sys.executable, "-c", code, tmp_path / "model"], text=True).strip()
        == "['yes'] set()"
    )


def test_the_web_application_serves_many_clients(tmp_path):
    days = [f"2024-01-{day}" for day in range(10, 20)]
    dtree_rs.save(cart("gini").fit(LOANS.assign(day=np.array(days, "M8[s]")), DEFAULTS), tmp_path / "model")
    server = runpy.run_path(str(ROOT / "examples" / "web" / "serve.py"))["make_server"](tmp_path / "model", 0)
    threading.Thread(target=server.serve_forever).start()

    def ask(row):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return json.load(opener.open(f"http://127.0.0.1:{server.server_port}", json.dumps(row).encode()))[
            "prediction"
        ]

    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(ask, LOANS.assign(day=days).to_dict("records") * 5)) == DEFAULTS * 5
        with pytest.raises(urllib.error.HTTPError) as refused:
            ask({"home": "no"})
        assert "marital" in json.load(refused.value)["error"]
    finally:
        server.shutdown()
        server.server_close()


@linux_only
def test_a_fit_goes_on_where_no_thread_can_start():
    code = "print(DecisionTreeClassifier(n_jobs=2).fit(X, y).score(X, y))"
    assert run(code, RUST_MIN_STACK=str(10**15)) == "1.0"


def test_the_interpreter_may_exit_while_a_daemon_thread_fits():
    code = """
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)
        slow = Slow()
        forest = RandomForestClassifier(10_000, n_jobs=1)
        threading.Thread(target=forest.fit, args=(X, y), daemon=True).start()
        sys.modules["slow"] = slow
        del slow
        time.sleep(0.5)
        print("done")
    """
    assert run(code) == "done"


def test_help_and_star_imports_need_no_extra():
    code = """
        import inspect
        sys.modules.update(onnx=None, pyspark=None)
        names = dict(inspect.getmembers(dtree_rs))
        print("to_onnx" in names, "to_onnx" in dtree_rs.__all__, "export_sql" in names)
    """
    assert run(code) == "False False True"
