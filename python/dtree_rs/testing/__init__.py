"""Checks for plugin authors to call from their own test suites. Each raises `AssertionError`."""

from ._criteria import check_criterion
from ._losses import check_loss
from ._stopping_rules import check_stopping_rule

__all__ = ["check_criterion", "check_loss", "check_stopping_rule"]
