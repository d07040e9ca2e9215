"""What the boosted classifier and regressor share: `fit`, and prediction from raw scores."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from .._input.types import Array, Floats
from .._model.model import Boosting
from .boosting_start import Start
from .category_penalty import warn_if_unsplit
from .early_stopping import ValidationData
from .ensemble import Ensemble
from .limits import draw_seeds
from .objective import Objective
from .progress import progress_bar
from .stages import Earlier, FittedStage, Stages
from .training import Training


class Boosted(Ensemble):
    _multi_output = False
    _history: list[list[float]]
    """For each stage, the loss of its rows, and that of the other training rows before and after."""
    _hold_out_seed: int
    init_: Any
    max_features_: int
    n_estimators_: int
    n_trees_per_iteration_: int
    train_score_: Floats
    validation_score_: Floats
    oob_scores_: Floats
    oob_score_: float
    oob_improvement_: Floats

    def _objective(self, training: Training) -> Objective:
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        monitor: Callable[..., bool] | None = None,
        *,
        side_data: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        side_data_val: Any = None,
    ) -> Self:
        """Fits the stages. If this fails, the estimator stays as it was.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The training rows. Columns may hold numbers, text, categories, times and missing values.
        y : array-like of shape (n_samples,)
            Each row's label or target value.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight. A row of weight zero is left out.
        monitor : callable, optional
            Called after each stage as `monitor(stage, estimator, locals)`, with the model so far. It stops
            the fit by returning True.
        side_data : array-like, table or dict of columns, optional
            One row for each row of X, for a `Loss` and for stopping rules.
        X_val : array-like, sparse matrix or table, optional
            Rows on which each stage is judged, in place of a hold-out. With `n_iter_no_change`, the model
            ends at its best stage on them.
        y_val : array-like of shape (n_val_samples,), optional
            Their labels or target values.
        sample_weight_val : array-like of shape (n_val_samples,), optional
            Their weights. Class weights apply to them as in training.
        side_data_val : array-like, table or dict of columns, optional
            Their side data, for a `Loss`.

        Returns
        -------
        self
            The fitted estimator.
        """
        training = Training(
            X,
            y,
            sample_weight,
            side_data,
            task=self._task,
            criterion=None,
            boosts=True,
            categorical_features=self.categorical_features,
            class_weight=getattr(self, "class_weight", None),
            multi_output=False,
        )
        objective = self._objective(training)
        earlier = None if self._earlier(training) is None else self._resumable()
        n_earlier = 0 if earlier is None else len(earlier.stages)
        first_seed, *seeds = draw_seeds(self.random_state, 1 + n_earlier + self._count_new(n_earlier))
        given = ValidationData(X_val, y_val, sample_weight_val, side_data_val)
        stages = Stages(self, X, training, objective, given, earlier or Earlier(first_seed))
        constraints = self._constraints_for(stages.settings, is_warm=earlier is not None)
        with progress_bar(self.verbose, len(seeds), "stage") as progress:
            for index in range(n_earlier, len(seeds)):
                stages.add(seeds[index])
                if progress is not None:
                    progress(index + 1)
                if monitor is not None and monitor(index, clone(self)._with(stages, constraints), locals()):
                    break
                if stages.validation.should_stop():
                    break
        del stages.fitted[max(n_earlier, stages.validation.n_stages_to_keep(len(stages.fitted))) :]
        if not stages.stage.ccp_alpha:
            warn_if_unsplit([tree for stage in stages.fitted for tree in stage.trees], stages.settings)
        return self._with(stages, constraints)

    def _with(self, stages: Stages, constraints: dict[str, Any]) -> Self:
        self._set_fitted(stages.model(), _constraints=constraints, **stages.attributes())
        return self

    def _resumable(self) -> Earlier:
        boosting, trees = self._boosting, self.model_.trees
        firsts = range(0, len(trees), boosting.n_scores)
        stages = [
            FittedStage(list(trees[first : first + boosting.n_scores]), boosting.rates[first], losses)
            for first, losses in zip(firsts, self._history, strict=True)
        ]
        return Earlier(self._hold_out_seed, Start(self.init_, boosting.link, boosting.baseline), stages)

    @property
    def _boosting(self) -> Boosting:
        boosting = self._fitted().boosting
        assert boosting is not None
        return boosting

    def _start(self, X: Any) -> Any:
        boosting = self._boosting
        return Start(self.init_, boosting.link, boosting.baseline).scores(X)

    def _scores(self, X: Any) -> Floats:
        x = self._encode(X)
        return self.model_._sums(x, self.n_jobs) + self._start(X)

    def _staged_scores(self, X: Any) -> Iterator[Floats]:
        x, boosting = self._encode(X), self._boosting
        scores = np.zeros((x.shape[0], boosting.n_scores)) + self._start(X)
        for index, (tree, rate) in enumerate(zip(self.model_.trees, boosting.rates, strict=True)):
            scores[:, index % boosting.n_scores] += rate * tree._core.predict(x, 1)
            if (index + 1) % boosting.n_scores == 0:
                yield scores.copy()

    def _values(self, scores: Floats) -> Floats:
        return self._boosting.answers(scores)

    def predict(self, X: Any) -> Array:
        """Each row's class or predicted value.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels as they were given in training, or numbers.
        """
        values = self._values(self._scores(X))
        return self.model_._answers(values)

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """`predict` after each stage.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.

        Returns
        -------
        iterator of ndarray of shape (n_samples,)
            The predictions of the first stage, of the first two, and so on.
        """
        return (self.model_._answers(self._values(scores)) for scores in self._staged_scores(X))

    def apply(self, X: Any) -> Array:
        """The leaf that each row reaches in each tree.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.

        Returns
        -------
        ndarray of shape (n_samples, n_estimators_, n_trees_per_iteration_)
            Indices into the nodes of each tree.
        """
        x = self._encode(X)
        return self.model_._apply(x, self.n_jobs).reshape(-1, self.n_estimators_, self._boosting.n_scores)

    def _make_members(self) -> Array:
        return np.fromiter(map(self._member, self.model_.trees), object).reshape(-1, self._boosting.n_scores)
