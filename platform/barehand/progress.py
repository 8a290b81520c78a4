"""Progress bars, on standard error so that results can be piped."""

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def progress(items: Iterable[T], doing: str, total: int | None = None) -> Iterable[T]:
    return track(items, description=doing, total=total, console=console)
