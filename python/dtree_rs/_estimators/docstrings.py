"""The text of every estimator's parameters and fitted attributes, written once.

An entry's first line is the type, and the rest is the description. A key is a name, or `Class.name` for
text that holds only for that class and its subclasses. Defaults come from the signature.
"""

import inspect
import textwrap
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)

PARAMETERS = {
    # The search for a split.
    "Classifier.criterion": """str, Criterion or callable
        How splits are scored: "gini", "entropy" (also "log_loss"), "gain_ratio", a name that a plugin
        provides, or the plugin itself. A function is taken as an impurity.""",
    "Regressor.criterion": """str, Criterion or callable
        How splits are scored: "squared_error" (also "mse"), "absolute_error" (also "mae"), "poisson", a
        name that a plugin provides, or the plugin itself. A function is taken as an impurity.""",
    "C45Classifier.criterion": """str, Criterion or callable
        How splits are scored. "gain_ratio" follows C4.5. Under "gini", "entropy" or a plugin, the best
        gain wins, and a numeric feature pays no penalty for its cuts.""",
    "splitter": """{"best", "random"}
        Whether to try every cut of a feature, or one cut drawn at random.""",
    "max_features": """int, float, {"sqrt", "log2"} or None
        How many features each node draws and searches: a count, a share of the features, or that function
        of their number. None searches them all.""",
    "lookahead": """int
        How many candidate splits a node compares by the trees that would grow below them. 0 grows greedily;
        8 is a good start. It needs `max_depth`, and is refused with `max_leaf_nodes`, `max_features` or
        random cuts.""",
    "max_bins": """int or None
        Merges each numeric feature's values into this many quantile bins before growth. None is exact.""",
    "categorical_features": """array-like of str, int or bool, "from_dtype" or None
        The columns to treat as categories. "from_dtype" takes those of text or of a categorical type.
        Names, indices or a mask must include every text column. None declares no column categorical.""",
    "ID3Classifier.categorical_features": """array-like of str, int or bool, "from_dtype" or None
        Every column is categorical. List a column here, by name, index or mask, to have its numbers taken
        as levels even if they are not whole.""",
    "category_penalty": """float
        Scales the charge on splits of an unordered column with more than 10 levels, which offsets what so
        many levels gain by chance. 0 charges nothing.""",
    "Boosted.category_penalty": """float
        Scales the charge on splits of an unordered column with more than 10 levels, which offsets what so
        many levels gain by chance. Trees also cut a cross-fitted order of such levels. 0 turns both off.""",
    "monotonic_cst": """array-like of shape (n_features,), dict or None
        For each feature, 1 if the prediction may only rise with it, -1 if it may only fall, and 0 for no
        constraint. A dict gives these by name or index. It needs ordered features and one output. A
        classifier must have two classes, and the probability of the second is constrained.""",
    "interaction_cst": """{"pairwise", "no_interactions"}, list of groups of features, or None
        Which features one path of a tree may split on: any two, only one, or those within one group. A group
        holds names or indices, and the features that none names form one more.""",
    # The limits of growth.
    "max_depth": """int or None
        The most splits on any path from the root to a leaf. None sets no limit.""",
    "max_leaf_nodes": """int or None
        The most leaves in a tree. With a limit, the node whose split is worth most is split first.""",
    "min_samples_split": """int or float
        A node with fewer rows is a leaf. A float is a share of the training rows.""",
    "min_samples_leaf": """int or float
        The fewest rows that a split may leave in a branch. A float is a share of the training rows.""",
    "C45Classifier.min_samples_leaf": """int or float
        The weight that at least two branches of a split must have. A float is a share of the training
        rows.""",
    "min_weight_fraction_leaf": """float
        The least share of the total weight that a split may leave in a branch, from 0 to 0.5.""",
    "min_impurity_decrease": """float
        The least that a split must be worth: its gain times its node's share of the total weight.""",
    "min_gain": """float
        A node is split only if the best gain exceeds this.""",
    "stopping": """str, StoppingRule, callable, list of these, or None
        Further rules that make leaves: "min_impurity", "chi_square", "mdl", a name that a plugin provides,
        or the rule itself. A function is taken as `StoppingRule.stop`.""",
    # Pruning.
    "pruning": """str, Pruner or None
        How the grown tree is cut back: "ccp_cv" or "reduced_error"; for classes also "pessimistic",
        "minimum_error" or "error_based"; a name that a plugin provides; or the pruner itself.""",
    "ccp_alpha": """float
        The cost of a leaf in cost-complexity pruning, which is the last step in making a tree. The subtree
        with the least sum of impurity and this cost is kept. 0 prunes nothing.""",
    # Weights.
    "class_weight": """dict, list of dict, "balanced" or None
        A factor on each row's weight, by its class: a dict from label to factor, or one for each output.
        "balanced" makes the factors inverse to the classes' frequencies.""",
    "Boosted.class_weight": """dict, "balanced" or None
        A factor on each row's weight, by its class: a dict from label to factor. "balanced" makes the factors
        inverse to the classes' frequencies. The probabilities are then those of the weighted data.""",
    "cost_matrix": """array-like of shape (n_classes, n_classes), dict or None
        What each prediction costs, as `[true][predicted]` in the order of `classes_`, or as a dict by pairs
        of labels in which any other error costs 1. It guides growth and pruning, and `predict` gives the
        class of least expected cost. `predict_proba` and the counts stay those of the data.""",
    "Forest.class_weight": """dict, list of dict, {"balanced", "balanced_subsample"} or None
        A factor on each row's weight, by its class: a dict from label to factor, or one for each output.
        "balanced" gives every class the same total weight, and "balanced_subsample" does so within each
        tree's bootstrap sample.""",
    # Ensembles.
    "Forest.n_estimators": """int
        The number of trees.""",
    "Boosted.n_estimators": """int
        The number of stages, unless the fit stops early. A stage adds one tree, or one for each class if
        there are more than two.""",
    "warm_start": """bool
        Whether `fit` keeps the trees that it has and adds to them, up to `n_estimators`. The features,
        levels and classes must stay the same.""",
    "bootstrap": """bool
        Whether each tree grows on rows drawn with replacement, in proportion to their weights. Otherwise
        every tree has all rows.""",
    "max_samples": """int, float or None
        How many rows each tree draws: a count, or a share of the total weight. None draws as many as there
        are. It needs `bootstrap`.""",
    "oob_score": """bool or callable
        Whether to score each row by the trees that did not draw it. A function `(y_true, y_pred)` replaces
        accuracy or R² as the score. It needs `bootstrap`.""",
    "Classifier.loss": """str, Loss or callable
        What the stages minimise: "log_loss"; or for two classes "exponential" (AdaBoost's), a name that a
        plugin provides, or the plugin itself. A function is taken as `Loss.gradients` of the log-odds.""",
    "Regressor.loss": """str, Loss or callable
        What the stages minimise: "squared_error", "absolute_error", "huber" or "quantile" (which take their
        level from `alpha`), "poisson" for counts, "gamma" for positive amounts, a name that a plugin
        provides, or the plugin itself. A function is taken as `Loss.gradients` of the prediction.""",
    "alpha": """float
        Between 0 and 1: the quantile to predict under the quantile loss, or the quantile of the absolute
        residuals beyond which the Huber loss is linear.""",
    "learning_rate": """float
        The factor on each tree's values. A lower rate needs more stages.""",
    "subsample": """float
        The share of the rows that each stage draws, without replacement.""",
    "init": """estimator, "zero" or None
        What the first stage starts from: an estimator's predictions, raw scores of zero, or with None the
        best constant. A model that starts from an estimator can be pickled, but `save` and `to_onnx`
        refuse it.""",
    "n_iter_no_change": """int or None
        Stops the fit once the loss on `X_val`, or else on held-out rows, has not improved over this many
        stages. With `X_val` the model ends at its best stage. None fits every stage on all rows.""",
    "validation_fraction": """float
        The share of the rows that `n_iter_no_change` holds out without `X_val`, stratified for classes.""",
    "tol": """float
        The least fall in the held-out loss that `n_iter_no_change` counts as an improvement.""",
    "second_order": """bool
        Whether to use the Newton gains and leaves of XGBoost's objective. A node's weight is then its sum
        of Hessians. The absolute, Huber and quantile losses refuse it.""",
    "l2_regularization": """float
        The penalty on the leaves' squared values: XGBoost's `reg_lambda`. It needs `second_order`.""",
    # Running.
    "random_state": """int, RandomState or None
        Seeds the draws of rows, features and cuts. An integer gives the same model every time.""",
    "Boosted.random_state": """int, RandomState or None
        Seeds the hold-out, the draws of rows and features, and the folds that order many levels. Those folds
        have a fixed seed if this is None.""",
    "SingleTree.random_state": """int, RandomState or None
        Seeds a pruner's folds and hold-outs, which have a fixed seed if this is None. In CART it also seeds
        the draws of `max_features` and of random cuts.""",
    "n_jobs": """int or None
        The number of threads. None is every usable core, capped by OMP_NUM_THREADS; -1 is every usable
        core, and -2 all but one. The model never depends on it.""",
    "verbose": """int
        Above 0, `fit` shows a progress bar.""",
}

ATTRIBUTES = {
    "model_": """Model
        The fitted model as immutable plain data, which predicts without scikit-learn.""",
    "n_features_in_": """int
        The number of columns in the training data.""",
    "feature_names_in_": """ndarray of shape (n_features_in_,)
        The names of those columns. Set only if they had names.""",
    "is_categorical_": """ndarray of shape (n_features_in_,) or None
        Whether each feature is split as a category, or None if none is.""",
    "n_outputs_": """int
        The number of outputs that the model predicts.""",
    "feature_importances_": """ndarray of shape (n_features_in_,)
        Each feature's share of the total gain.""",
    "classes_": """ndarray of shape (n_classes,), or list of these
        The labels, in the order of the columns of `predict_proba`; a list if there are several outputs.""",
    "n_classes_": """int or ndarray of shape (n_outputs_,)
        The number of classes of each output.""",
    "max_features_": """int
        The number of features that each node draws.""",
    "tree_": """Tree
        The nodes, as read-only arrays.""",
    "ccp_alpha_": """float
        The cost of a leaf that was chosen. Set only by `pruning="ccp_cv"` and `prune(method="ccp")`.""",
    "pruning_path_": """Bunch
        The `ccp_alphas`, `impurities`, `n_leaves`, `mean_score` and `std_error` of the subtrees that were
        compared. `score_name` names the score, or if `is_negated_loss` the loss whose negative it is. Set
        only by `pruning="ccp_cv"`.""",
    "Forest.estimators_": """list of DecisionTreeClassifier or DecisionTreeRegressor
        The trees, each as a fitted estimator.""",
    "Boosted.estimators_": """ndarray of shape (n_estimators_, n_trees_per_iteration_)
        The trees of each stage, each as a fitted `DecisionTreeRegressor`.""",
    "estimator_": """DecisionTreeClassifier or DecisionTreeRegressor
        An unfitted tree with the parameters that the forest's trees have.""",
    "estimators_samples_": """list of ndarray
        The indices of the rows that each tree drew, with repeats.""",
    "Forest.oob_score_": """float
        The score of the out-of-bag predictions. It is NaN, with a warning, if weights keep most of a class
        in every tree's sample. Set only with `oob_score`.""",
    "oob_decision_function_": """ndarray of shape (n_samples, n_classes)
        Each training row's class shares from the trees that did not draw it, or NaN if there are none.
        Several outputs add a last axis, or give a list if their numbers of classes differ. Set only with
        `oob_score`.""",
    "oob_prediction_": """ndarray of shape (n_samples,) or (n_samples, n_outputs_)
        Each training row's prediction from the trees that did not draw it, or NaN if there are none. Set
        only with `oob_score`.""",
    "init_": """estimator or "zero"
        What the first stage started from.""",
    "n_estimators_": """int
        The number of stages in the model.""",
    "n_trees_per_iteration_": """int
        The trees in a stage: one for each class if there are more than two, or else 1.""",
    "train_score_": """ndarray of shape (n_estimators_,)
        The loss after each stage, on the rows that it drew. NaN under a `Loss` that defines no `loss`.""",
    "validation_score_": """ndarray of shape (n_stages,)
        The loss after each stage on `X_val` or on the hold-out, if there was either. It includes the stages
        after the best, which the model does not keep.""",
    "oob_scores_": """ndarray of shape (n_estimators_,)
        The loss after each stage, on the training rows that it did not draw. Set only if `subsample` is
        below 1.""",
    "Boosted.oob_score_": """float
        The last of `oob_scores_`. Set only if `subsample` is below 1.""",
    "oob_improvement_": """ndarray of shape (n_estimators_,)
        How far the out-of-bag loss fell at each stage. Set only if `subsample` is below 1.""",
}


def documented(cls: _Class) -> _Class:
    """Adds the Parameters and Attributes sections to an estimator's docstring, before its examples.

    The parameters are those of `__init__`. The attributes are the annotations and properties of the class
    and its bases whose names end in an underscore.
    """
    if cls.__doc__ is None:  # Python's -OO option removes docstrings.
        return cls
    parameters = [
        _entry(cls, PARAMETERS, name, f", default={parameter.default!r}".replace("'", '"'))
        for name, parameter in inspect.signature(cls).parameters.items()
    ]
    attributes = [_entry(cls, ATTRIBUTES, name) for name in _fitted_attributes(cls)]
    sections = [_section("Parameters", parameters), _section("Attributes", attributes)]
    summary, heading, examples = inspect.cleandoc(cls.__doc__).partition("\n\nExamples\n")
    cls.__doc__ = "\n\n".join([summary, *sections]) + heading + examples
    return cls


def _fitted_attributes(cls: type) -> list[str]:
    names: set[str] = set()
    for base in cls.__mro__:
        names.update(inspect.get_annotations(base), vars(base))
    return sorted(name for name in names if name.endswith("_") and not name.startswith("_"))


def _entry(cls: type, texts: dict[str, str], name: str, suffix: str = "") -> str:
    """One name in numpydoc form, from the text of the nearest class. Empty if it has no text."""
    for key in [*(f"{base.__name__}.{name}" for base in cls.__mro__), name]:
        if key in texts:
            kind, _, description = inspect.cleandoc(texts[key]).partition("\n")
            return f"{name} : {kind}{suffix}\n{textwrap.indent(description, '    ')}"
    return ""


def _section(title: str, entries: list[str]) -> str:
    return "\n".join([title, "-" * len(title), *filter(None, entries)])
