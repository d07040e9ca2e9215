"""Keeps the features that usually matter more than any column of noise, over fits on resampled rows."""

import numpy as np
from sklearn.datasets import load_diabetes

import dtree_rs

N_FITS = 200


def main() -> None:
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    rng, wins = np.random.default_rng(0), np.zeros(X.shape[1])
    for _ in range(N_FITS):
        rows = rng.choice(len(X), len(X) * 2 // 3, replace=False)
        # Shuffled copies have the real columns' values, so they offer a tree as many cuts.
        real = X.to_numpy()[rows]
        both = np.hstack([real, rng.permuted(real, axis=0)])
        tree = dtree_rs.DecisionTreeRegressor(min_samples_leaf=15).fit(both, y.iloc[rows])
        importances, noise = np.split(tree.feature_importances_, 2)
        wins += importances > noise.max()
    for name, share in sorted(zip(X, wins / N_FITS, strict=True), key=lambda pair: -pair[1]):
        print(f"{name:>4} beats the noise in {share:4.0%} of fits{': keep' if share > 0.5 else ''}")


if __name__ == "__main__":
    main()
