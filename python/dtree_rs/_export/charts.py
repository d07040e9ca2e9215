"""Decision regions, importances and the pruning curve, drawn with matplotlib."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from .._input import checks
from .._input.column import TIME_KINDS
from .._input.schema import Schema
from .._input.types import Array
from .._model.costs import pruning_core
from .._model.display import show_label, show_time
from .._model.model import as_model
from ..pruning._cost_complexity import last_within
from .fonts import text_style
from .picture import class_colour
from .view import View, one_line

_GRID = 400


def _axes(ax: Any) -> Any:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def plot_regions(
    model: Any, X: Any, y: Any = None, features: Sequence[int | str] = (0, 1), ax: Any = None
) -> Any:
    """Colours the plane of two features by the prediction, with the rows of X on top.

    Parameters
    ----------
    model : estimator or Model
        A fitted model with one output.
    X : array-like or table
        The rows to draw. The other features are held at their medians in X, or their commonest levels.
    y : array-like of shape (n_samples,), optional
        The labels or values that colour the points. The default is their own predictions.
    features : pair of int or str, default=(0, 1)
        The features of the horizontal and the vertical axis, by index or name.
    ax : matplotlib Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    model = as_model(model)
    schema, x = model.schema, model.schema.encode(X)
    if not isinstance(x, np.ndarray) or model.trees[0].n_outputs > 1:
        raise ValueError("plot_regions needs dense X and a model with one output.")
    places = {name: index for index in range(schema.n_features) for name in (index, schema.name(index))}
    pair = [places.get(feature, places.get(str(feature), -1)) for feature in features]
    if len(set(pair)) != 2 or len(pair) != 2 or -1 in pair or np.isnan(x[:, pair]).all(axis=0).any():
        checks.refuse("features", features, "two different features that have values in X, by name or index")
    sides = [_span(x[:, feature], schema.feature(feature).levels is not None) for feature in pair]
    grid = np.tile(
        [
            _typical(x[:, index], schema.feature(index).levels is not None)
            for index in range(schema.n_features)
        ],
        (_GRID, 1),
    )
    grid[:, pair[0]] = sides[0][1]
    values = []
    for grid[:, pair[1]] in sides[1][1]:
        values.append(model._values(grid, 1))
    ax, y = _axes(ax), model._predict(x, None) if y is None else np.asarray(y).ravel()
    if model.classes is None:
        regions, points = np.array(values)[..., 0], y
        colours = {
            "cmap": "viridis",
            "vmin": min(regions.min(), y.min()),
            "vmax": max(regions.max(), y.max()),
        }
    else:
        codes = {label: code for code, label in enumerate(model.classes[0])}
        regions = np.array([model._class_indices(line)[0] for line in values])
        points = np.array([codes.get(label, np.nan) for label in y])
        colours = {
            "cmap": ListedColormap([class_colour(code) for code in codes.values()]),
            "vmin": -0.5,
            "vmax": len(codes) - 0.5,
        }
        names = [f" {one_line(show_label(label))}" for label in codes]
        legend = ax.legend([Patch(color=class_colour(code)) for code in codes.values()], names)
        plt.setp(legend.get_texts(), **text_style(names))
    image = ax.imshow(
        regions,
        extent=(*sides[0][0], *sides[1][0]),
        origin="lower",
        aspect="auto",
        alpha=0.35,
        interpolation="nearest",
        **colours,
    )
    ax.scatter(*x[:, pair].T, c=points, s=18, edgecolors="#333333", linewidths=0.4, **colours)
    if model.classes is None:
        ax.figure.colorbar(image, ax=ax, label="prediction")
    for axis, feature in zip((ax.xaxis, ax.yaxis), pair, strict=True):
        _label(axis, schema, feature)
    return ax


def _span(values: Array, has_levels: bool) -> tuple[tuple[float, float], Array]:
    """The ends of an axis, and the values at which to predict along it."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    margin = 0.499 if has_levels else 0.05 * (high - low or 1)
    steps = np.linspace(low - margin, high + margin, _GRID)
    return (steps[0], steps[-1]), steps.round() if has_levels else steps


def _typical(values: Array, has_levels: bool) -> float:
    known = values[~np.isnan(values)]
    if not known.size:
        return np.nan
    distinct, counts = np.unique(known, return_counts=True)
    return float(distinct[counts.argmax()] if has_levels else np.median(known))


def _label(axis: Any, schema: Schema, feature: int) -> None:
    about = schema.feature(feature)
    axis.set_label_text(one_line(schema.name(feature)), **text_style([schema.name(feature)]))
    if about.levels is not None:
        names = [one_line(str(level)) for level in about.levels]
        axis.set_ticks(range(len(names)), names, **text_style(names))
    elif about.kind in TIME_KINDS:
        low, high = axis.get_view_interval()
        size = next((size for size in (86_400e6, 60e6, 1e6) if high - low > 20 * size), 1)
        ticks = np.linspace(low, high, 9)[1::2] // size * size
        axis.set_ticks(ticks, [show_time(tick, about) for tick in ticks])


def plot_importances(model: Any, max_features: int | None = 20, ax: Any = None) -> Any:
    """Bars for the features with the greatest shares of the total gain.

    Parameters
    ----------
    model : estimator or Model
        A fitted tree, forest or boosted model.
    max_features : int or None, default=20
        The most features to show. None shows all.
    ax : matplotlib Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    model, ax = as_model(model), _axes(ax)
    importances = model._importances()
    shown = np.argsort(-importances, kind="stable")[: checks.optional_whole("max_features", max_features, 1)][
        ::-1
    ]
    ax.barh(range(len(shown)), importances[shown], color=class_colour(1))
    names = [one_line(model.schema.name(index)) for index in shown]
    ax.set_yticks(range(len(shown)), names, **text_style(names))
    ax.set_xlabel("share of the total gain")
    return ax


def plot_pruning_path(model: Any, ax: Any = None) -> Any:
    """The cross-validated score of each subtree by its leaves and alpha, with the one that was chosen.

    The bars are standard errors. A dotted line lies one standard error from the best score.

    Parameters
    ----------
    model : estimator or Model
        A single tree fitted with `pruning="ccp_cv"`. For any other tree, the chart shows the training
        impurity of the weakest-link subtrees.
    ax : matplotlib Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    view = View(model)
    path = getattr(model, "pruning_path_", None)
    ax = _axes(ax)
    if path is None:
        costs = view.model.costs
        alphas, impurities, n_leaves = pruning_core(view.tree, costs).weakest_links()
        ax.plot(n_leaves, impurities, marker=".")
        ax.set_ylabel("training impurity" if costs is None else "training expected cost")
    else:
        alphas, n_leaves = path.ccp_alphas, path.n_leaves
        _plot_scores(ax, path, model.ccp_alpha_)
    _label_subtrees(ax, n_leaves, alphas)
    return ax


def _plot_scores(ax: Any, path: Any, chosen_alpha: float) -> None:
    # The path of an estimator that an earlier version pickled does not name its score.
    name = path.get("score_name", "score")
    is_loss = path.get("is_negated_loss", False)
    sign = -1 if is_loss else 1
    scores = sign * path.mean_score
    ax.errorbar(
        path.n_leaves,
        scores,
        path.std_error,
        marker=".",
        linewidth=1,
        elinewidth=0.6,
        ecolor="#999999",
        label="mean \u00b1 standard error",
    )
    best = last_within(path.mean_score, 0)
    limit = sign * (path.mean_score[best] - path.std_error[best])
    ax.axhline(limit, color="#555555", linestyle=":", linewidth=1, label="one standard error from the best")
    chosen = int(np.abs(path.ccp_alphas - chosen_alpha).argmin())
    n_leaves = path.n_leaves[chosen]
    label = f"chosen: {n_leaves} {'leaf' if n_leaves == 1 else 'leaves'}, alpha = {_show_alpha(chosen_alpha)}"
    ax.axvline(n_leaves, color=class_colour(4), linestyle="--", linewidth=1)
    ax.plot(n_leaves, scores[chosen], "o", color=class_colour(4), zorder=3, label=label)
    ax.legend()
    label = f"cross-validated {one_line(name)}\n({'lower' if is_loss else 'higher'} is better)"
    ax.set_ylabel(label, **text_style([label]))


def _label_subtrees(ax: Any, n_leaves: Array, alphas: Array) -> None:
    """Ticks at some of the subtrees, with their leaves below the chart and their alphas above it."""
    positions = np.log(n_leaves)
    least_distance = np.ptp(positions) / 8
    shown: list[int] = []
    for index in np.argsort(positions).tolist():
        if not shown or positions[index] - positions[shown[-1]] > least_distance:
            shown.append(index)
    ax.set(xscale="log", xlabel="leaves")
    ax.set_xticks(n_leaves[shown], [str(count) for count in n_leaves[shown]])
    ax.set_xticks([], minor=True)
    top = ax.secondary_xaxis("top")
    top.set_xticks(n_leaves[shown], [_show_alpha(alpha) for alpha in alphas[shown]], fontsize="small")
    top.set_xticks([], minor=True)
    top.set_xlabel("alpha")


def _show_alpha(alpha: float) -> str:
    """The least positive float stands for an alpha that removes only the splits without gain."""
    return f"{alpha:.2g}" if alpha > np.finfo(float).tiny else "0"
