"""From a table with text, dates and holes to rules, SQL and a page. The applicants are simulated."""

from pathlib import Path

import numpy as np
import pandas as pd

import dtree_rs


def applicants(n: int = 4000) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "income": rng.lognormal(10.6, 0.45, n).round(-2),
            "job": rng.choice(["permanent", "freelance", "temporary", "retired"], n, p=[0.5, 0.2, 0.2, 0.1]),
            "arrears": rng.random(n) < 0.15,
            "customer since": pd.Timestamp("2010-01-01") + pd.to_timedelta(rng.integers(0, 5000, n), "D"),
        }
    )
    table.loc[rng.random(n) < 0.08, "income"] = np.nan
    steady = table["job"].isin(["permanent", "retired"])
    sound = np.where(steady, table["income"] > 25_000, table["customer since"] < "2016") & ~table["arrears"]
    return table, np.where(sound ^ (rng.random(n) < 0.07), "approve", "decline")


def main() -> None:
    X, y = applicants()
    tree = dtree_rs.DecisionTreeClassifier(pruning="ccp_cv").fit(X, y)
    print(dtree_rs.export_text(tree))
    print(pd.DataFrame(dtree_rs.export_rules(tree)).to_string())
    print(dtree_rs.export_sql(tree, "postgres"))
    print([step["condition"] for step in dtree_rs.explain(tree, X[:1])[0]["steps"]])
    Path("credit.html").write_text(dtree_rs.export_html(tree, X, y), encoding="utf-8")
    Path("credit.svg").write_text(dtree_rs.export_svg(tree), encoding="utf-8")
    dtree_rs.save(tree, "credit.dtree")


if __name__ == "__main__":
    main()
