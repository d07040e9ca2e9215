"""One boosted fit: its checked settings, and the stages that it has so far."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .. import _core
from .._input import checks
from .._model.model import Boosting, Model
from .._model.tree import Tree
from ..pruning._resampling import hold_out
from .boosting_start import Start, fit_start
from .early_stopping import GivenRows, HoldOut, Validation, ValidationData
from .interactions import read_interactions
from .limits import cart_settings
from .objective import Objective
from .settings import Stage
from .training import Training


@dataclass(frozen=True)
class FittedStage:
    trees: list[Tree]
    learning_rate: float
    losses: list[float]
    """That of its rows, and that of the other training rows before and after it."""


@dataclass(frozen=True)
class Earlier:
    """What a warm start takes over. A new fit has only the seed."""

    seed: int
    """Of the hold-out, and of the folds that order many levels."""
    start: Start | None = None
    stages: list[FittedStage] = field(default_factory=list)


def _read_stage(estimator: Any, objective: Objective) -> Stage:
    l2 = checks.real("l2_regularization", estimator.l2_regularization)
    second_order = checks.flag("second_order", estimator.second_order)
    if l2 and not second_order:
        raise ValueError("l2_regularization needs second_order=True.")
    if second_order and not objective.has_curvature:
        raise ValueError(
            f"second_order needs a loss with a curvature, which loss={objective.native!r} lacks."
        )
    return Stage(
        learning_rate=checks.real("learning_rate", estimator.learning_rate),
        subsample=checks.real("subsample", estimator.subsample, 0, 1, "(]"),
        second_order=second_order,
        l2=l2,
        ccp_alpha=checks.real("ccp_alpha", estimator.ccp_alpha),
    )


class Stages:
    """Reads the estimator's parameters, and never changes the estimator."""

    def __init__(
        self,
        estimator: Any,
        X: Any,
        training: Training,
        objective: Objective,
        given: ValidationData,
        earlier: Earlier,
    ) -> None:
        self._training, self._objective, self._seed = training, objective, earlier.seed
        self.settings = cart_settings(estimator, training, False)
        self.settings.interactions = read_interactions(estimator.interaction_cst, training.schema)
        self.stage = _read_stage(estimator, objective)
        patience = checks.optional_whole("n_iter_no_change", estimator.n_iter_no_change, 1)
        tol = checks.real("tol", estimator.tol)
        fraction = checks.real("validation_fraction", estimator.validation_fraction, 0, 1, "()")
        held_data = given.read(training, objective)
        objective.check_targets(training.targets.y)
        if held_data is not None or patience is not None:
            objective.require_loss()

        rows, held_rows = np.arange(training.x.shape[0]), np.arange(0)
        if patience is not None and held_data is None:
            rows, held_rows = hold_out(fraction, training.targets, earlier.seed)
        self._start = earlier.start or fit_start(estimator.init, X, training, rows, objective)
        if self._start.link != objective.link:
            raise ValueError("warm_start cannot change to a loss whose scores mean something else.")
        self._trainer = training.trainer(self.settings, estimator.stopping)
        self._booster = _core.Booster(
            self._trainer,
            objective.for_engine(training),
            self._start.scores_of_kept(X, training, objective.n_scores),
            rows.astype(np.uint32),
            training.copies.originals,
            0 if estimator.random_state is None else earlier.seed,
        )

        self.validation = Validation()
        if held_data is not None:
            scores = self._validation_set(given.X, held_data)
            self.validation = GivenRows(scores, held_data.x, self.settings.threads, patience, tol)
        elif patience is not None:
            self.validation = HoldOut(self._booster, held_rows, patience, tol)

        self.fitted: list[FittedStage] = []
        for stage in earlier.stages:
            cores = [tree._core for tree in stage.trees]
            self._booster.resume(cores, stage.learning_rate, training.x, self.settings.threads)
            self._record(cores, stage.learning_rate, stage.losses)

    def _validation_set(self, X: Any, data: Training) -> _core.ValidationSet:
        objective = self._objective
        if objective.native is None and data.side_data is None and self._training.side_data is not None:
            raise ValueError("With side_data, the validation set needs its own: pass side_data_val.")
        raw = self._start.scores_of_kept(X, data, objective.n_scores)
        return _core.ValidationSet(objective.for_engine(data), data.targets.for_engine(data.weights), raw)

    def add(self, seed: int) -> None:
        cores, losses = self._booster.step(self._trainer, self._training.x, self.stage, seed)
        self._record(cores, self.stage.learning_rate, losses)

    def _record(self, cores: list[_core.Tree], learning_rate: float, losses: list[float]) -> None:
        self.validation.add_stage(cores, learning_rate)
        trees = [Tree(core, self._training.schema, ()) for core in cores]
        self.fitted.append(FittedStage(trees, learning_rate, losses))

    def model(self) -> Model:
        trees = [tree for stage in self.fitted for tree in stage.trees]
        rates = tuple(stage.learning_rate for stage in self.fitted for _ in stage.trees)
        boosting = Boosting(self._start.link, self._objective.n_scores, self._start.baseline, rates)
        return replace(self._training.model(trees, is_ensemble=True), boosting=boosting)

    def attributes(self) -> dict[str, Any]:
        """The estimator's fitted attributes, beside those of its model."""
        history = [stage.losses for stage in self.fitted]
        train, before, after = np.array(history).T
        attributes = {
            "init_": self._start.init,
            "max_features_": self.settings.max_features,
            "n_estimators_": len(history),
            "n_trees_per_iteration_": self._objective.n_scores,
            "train_score_": train,
            "_history": history,
            "_hold_out_seed": self._seed,
            "_max_features": self.settings.max_features,
        }
        if self.validation.losses:
            attributes["validation_score_"] = np.array(self.validation.losses)
        if self.stage.subsample < 1:
            attributes["oob_scores_"] = after
            attributes["oob_score_"] = after[-1]
            attributes["oob_improvement_"] = np.r_[before[0], after[:-1]] - after
        return attributes
