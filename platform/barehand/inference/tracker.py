"""Hands in images and video: found, posed, and numbered from frame to frame."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from barehand.inference.locator import Locator
from barehand.inference.model_folder import LOCATOR
from barehand.inference.pose import Pose, PoseModel
from barehand_models.geometry import boxes, crops
from barehand_models.geometry.rays import assumed_intrinsics
from barehand_models.geometry.skeleton import Side

KEEP_SCORE = 0.3  # a hand that is being followed needs less evidence than a new one
SAME_TRACK_OVERLAP = 0.15
MOST_FRAMES_UNSEEN = 15
SIDE_MEMORY = 0.9


@dataclass(frozen=True)
class TrackedHand(Pose):
    track: int
    side: Side


@dataclass
class _Track:
    number: int
    box: np.ndarray
    rightness: float = 0.0  # recent votes; positive for a right hand
    unseen: int = 0


class Tracker:
    """A pose model with its locator, from an exported folder. `barehand.load_model` makes one from a name."""

    def __init__(self, folder: str | PathLike[str], locator: str | PathLike[str] | None = None) -> None:
        self._pose = PoseModel(Path(folder))
        self._locate = Locator(Path(locator or Path(folder) / LOCATOR))

    def predict(self, image: crops.Image) -> list[TrackedHand]:
        """The hands in one RGB image."""
        return next(self.track([image]))

    def track(self, images: Iterable[crops.Image]) -> Iterator[list[TrackedHand]]:
        """The hands in each frame of a video. A hand keeps its `track` number while it stays in view."""
        tracks: list[_Track] = []
        numbers = itertools.count()
        for image in images:
            found = self._locate(image, KEEP_SCORE)
            known = np.array([track.box for track in tracks]).reshape(-1, 3)
            continued = {new: tracks[old] for new, old in boxes.match(found, known, SAME_TRACK_OVERLAP)}
            for track in tracks:
                track.unseen += 1
            hands = []
            for index, (*box, right, score) in enumerate(found):
                if index in continued:
                    track = continued[index]
                elif score >= boxes.FOUND_SCORE:
                    tracks.append(track := _Track(next(numbers), np.array(box)))
                else:
                    continue
                track.box, track.unseen = np.array(box), 0
                track.rightness = SIDE_MEMORY * track.rightness + right - 0.5
                hands.append(self._follow(image, track))
            tracks = [track for track in tracks if track.unseen <= MOST_FRAMES_UNSEEN]
            yield sorted(hands, key=lambda hand: hand.track)

    def _follow(self, image: crops.Image, track: _Track) -> TrackedHand:
        """A first look gives a better box than the locator's, and a second vote on the side."""
        intrinsics = assumed_intrinsics(image.shape[1], image.shape[0])
        first = self._pose(image, track.box, track.rightness > 0, intrinsics)
        track.rightness += first.rightness - 0.5
        box, right = crops.hand_box(first.joints_px), track.rightness > 0
        box[2] = np.clip(box[2], 0.75 * track.box[2], 1.3 * track.box[2])  # unsure joints huddle together
        pose = self._pose(image, box, right, intrinsics)
        return TrackedHand(**vars(pose), track=track.number, side="right" if right else "left")
