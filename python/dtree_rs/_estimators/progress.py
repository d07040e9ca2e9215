"""The progress bar of `verbose` fits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(verbose: int, total: int, unit: str) -> Iterator[Callable[[int], None] | None]:
    """Gives a function that takes the number of units done, or None if there is nothing to show."""
    if not verbose:
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(total=total, unit=unit) as bar:
        yield lambda done: bar.update(min(done, total) - bar.n)
        bar.update(total - bar.n)
