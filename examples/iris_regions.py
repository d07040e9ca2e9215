"""Fisher's iris flowers by their petals: the tree, and the regions that it carves out."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_iris

import dtree_rs


def main() -> None:
    iris = load_iris(as_frame=True)
    X, y = iris.data.iloc[:, 2:], iris.target_names[iris.target]
    tree = dtree_rs.DecisionTreeClassifier(max_depth=2).fit(X, y)
    print(dtree_rs.export_text(tree, decimals=2))
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
    dtree_rs.plot_tree(tree, filled=True, rounded=True, ax=left)
    dtree_rs.plot_regions(tree, X, y, ax=right)
    figure.savefig("iris.png", dpi=90)


if __name__ == "__main__":
    main()
