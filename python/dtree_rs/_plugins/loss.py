"""The interface of boosting's losses."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal

from .._input.types import Array, Floats
from .base import Plugin, name_of

Link = Literal["identity", "log", "logit"]


class Loss(Plugin):
    """What boosting minimises, as a function of each row's target and one raw score. Define `gradients`.

    Every method gets all rows at once, and `side_data` if it names that argument. `y` and `raw` are its own
    copies. The engine applies the weights. Two classes are given as 0.0 and 1.0.

    Attributes
    ----------
    link : {"identity", "log", "logit"}
        The raw score is the prediction, its logarithm or its log-odds. A classifier needs "logit".
    """

    link: Link = "identity"
    _engine_name: ClassVar[str | None] = None
    """Set by each built-in, which the engine runs natively."""

    def gradients(self, y: Floats, raw: Floats, side_data: Any = None) -> tuple[Array, Array | float]:
        """The first and second derivative of each row's loss by its raw score. It is called once a round.

        Parameters
        ----------
        y : ndarray of shape (n_samples,)
            The targets.
        raw : ndarray of shape (n_samples,)
            The raw scores after the rounds so far.
        side_data : array, table, dict of columns or None
            What `fit` was given under this name.

        Returns
        -------
        gradient : ndarray of shape (n_samples,)
            Positive where a lower score would be better.
        hessian : ndarray of shape (n_samples,) or float
            A leaf's step is its sum of gradients over its sum of these, without their signs. Where the true
            curvature vanishes, return an upper bound on it.
        """
        raise NotImplementedError(f"{self!r} has no gradients in NumPy.")

    def baseline(self, y: Floats, weight: Floats, side_data: Any = None) -> float:
        """The raw score that every row starts from. Without this method, it is the link of the mean target.

        Parameters
        ----------
        y : ndarray of shape (n_samples,)
            The targets of the training rows.
        weight : ndarray of shape (n_samples,)
            Their weights, class weights included.
        side_data : array, table, dict of columns or None
            What `fit` was given under this name.

        Returns
        -------
        float
            Ideally, the constant with the least loss.
        """
        raise NotImplementedError(f"{self!r} has no baseline of its own.")

    def loss(self, y: Floats, raw: Floats, side_data: Any = None) -> Array:
        """Each row's loss. Early stopping needs it, and without it `train_score_` is NaN.

        Parameters
        ----------
        y : ndarray of shape (n_samples,)
            The targets.
        raw : ndarray of shape (n_samples,)
            The raw scores.
        side_data : array, table, dict of columns or None
            What `fit` was given under this name, or as `side_data_val` for the validation rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            Lower is better.
        """
        raise NotImplementedError(f"{self!r} has no loss in NumPy.")


class FunctionLoss(Loss):
    """A plain function, taken as `gradients`."""

    def __init__(self, function: Callable[..., Any], link: Link) -> None:
        self.link = link
        self.gradients = function  # type: ignore[method-assign]

    def __repr__(self) -> str:
        return name_of(self.gradients)
