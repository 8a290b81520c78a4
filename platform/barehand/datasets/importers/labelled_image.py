"""What a format's reader yields."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from barehand.datasets.rows import Hand
from barehand_models.codecs import Mask
from barehand_models.sample import Split


@dataclass(frozen=True)
class Labels:
    hands: list[Hand]  # all in the image
    intrinsics: np.ndarray | None = None
    masks: list[Mask] | None = None  # one for each hand
    scored: list[int] | None = None  # which hands the set's protocol uses; all by default


@dataclass(frozen=True)
class LabelledImage:
    path: Path
    split: Split
    labels: Callable[[int, int], Labels]  # given the image's width and height


@dataclass(frozen=True)
class ImageSet:
    images: list[LabelledImage]
    simulated: bool
    notes: list[str]  # what was expected and is not there
