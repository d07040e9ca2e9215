"""A grid search, a learning curve, and pruning by cross-validation as the shorter way."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, LearningCurveDisplay

import dtree_rs


def main() -> None:
    X, y = load_digits(return_X_y=True)
    grid = {"criterion": ["gini", "entropy", "gain_ratio"], "min_samples_leaf": [1, 3, 10]}
    search = GridSearchCV(dtree_rs.DecisionTreeClassifier(), grid).fit(X, y)
    print(f"{search.best_params_}: accuracy {search.best_score_:.3f}")
    pruned = dtree_rs.DecisionTreeClassifier(pruning="ccp_cv", **search.best_params_).fit(X, y)
    print(f"pruning keeps {pruned.get_n_leaves()} of {search.best_estimator_.get_n_leaves()} leaves")
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    LearningCurveDisplay.from_estimator(search.best_estimator_, X, y, ax=left)
    dtree_rs.plot_pruning_path(pruned, ax=right)
    figure.savefig("tuning.png")


if __name__ == "__main__":
    main()
