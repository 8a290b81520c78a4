"""Progress bars, on standard error so that results can be piped."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress, track

T = TypeVar("T")

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def progress(items: Iterable[T], doing: str, total: int | None = None) -> Iterable[T]:
    return track(items, description=escape(doing), total=total, console=console)


@contextmanager
def progress_bar(doing: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that moves the bar to a count."""
    with Progress(console=console) as bars:
        bar = bars.add_task(doing, total=total)
        yield lambda done: bars.update(bar, completed=done)
