"""How exports, saving and loading grow with the tree: microseconds a node, or nanoseconds a character."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import header, parser, race, row

import dtree_rs


def main() -> None:
    parser(__doc__).parse_args()
    rng, models = np.random.default_rng(0), []
    for n_rows in (5_000, 50_000, 500_000):
        X = rng.random((n_rows, 5), np.float32)
        models.append(dtree_rs.DecisionTreeRegressor().fit(X, X @ [1, 2, 3, 4, 5]).model_)
    header("export", *(f"{model.trees[0].node_count} nodes" for model in models))
    with tempfile.TemporaryDirectory() as folder:
        jobs = {
            "save": lambda model: dtree_rs.save(model, Path(folder, str(id(model)))),
            "load": lambda model: dtree_rs.load(Path(folder, str(id(model)))),
            "export_text": partial(dtree_rs.export_text, max_depth=None),
            **{
                name: getattr(dtree_rs, name)
                for name in (
                    "export_graphviz",
                    "export_html",
                    "to_onnx",
                    "to_sklearn",
                    "export_rules",
                )
            },
            "export_sql": partial(dtree_rs.export_sql, dialect="duckdb"),
        }
        for name, job in jobs.items():
            cells = []
            for model in models:
                ((seconds, result),) = race(partial(job, model), budget=0.2)
                if name in ("export_rules", "export_sql"):
                    length = (
                        len(result) if isinstance(result, str) else sum(len(rule["rule"]) for rule in result)
                    )
                    cells.append(f"{seconds / length * 1e9:.0f} ns")
                else:
                    cells.append(f"{seconds / model.trees[0].node_count * 1e6:.2f} us")
            row(name, *cells)


if __name__ == "__main__":
    main()
