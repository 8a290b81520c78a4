"""One piece of the removal job: a stretch of one video in, one Parquet file out."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from barehand.capture.video import read_frames
from barehand.datasets.table import SampleTable, write_samples
from barehand.inference.remover import GuidedRemover, Markers, Remover, load_remover
from barehand_models.geometry import crops
from barehand_models.sample import Sample


@dataclass(frozen=True)
class Shard:
    video: Path
    labels: Path
    frames: range
    output: Path


class ShardCleaner:
    """A Ray Data actor. Only a shard's description passes through the object store: pixels never do."""

    def __init__(self, method: str, model: Path) -> None:
        cv2.setNumThreads(1)
        self.remover = load_remover(method, model, threads=1)

    def __call__(self, row: dict[str, Any]) -> dict[str, int]:
        shard: Shard = row["item"]
        return {"rows": write_samples(shard.output, cleaned_rows(shard, self.remover))}


def cleaned_rows(shard: Shard, remover: Remover) -> Iterator[Sample]:
    rows_of = defaultdict(list)
    for row in SampleTable.read(shard.labels, frames=shard.frames, pixels=False):
        rows_of[row.frame].append(row)
    for frame in read_frames(shard.video, shard.frames.start, shard.frames.stop):
        if rows := rows_of.get(frame.index):
            assert rows[0].markers_px is not None
            hands_px = [row.joints_px for row in rows if row.joints_px is not None]
            cleaned = clean_frame(frame.image, rows[0].markers_px, hands_px, remover)
            yield from (row.cut_from(cleaned) for row in rows)


def clean_frame(
    image: crops.Image, markers: Markers, hands_px: list[np.ndarray], remover: Remover
) -> crops.Image:
    """Remove the projected markers, and look around each hand's joints for any that the capture lost."""
    known = markers[np.isfinite(markers).all(axis=1)]
    cleaned = remover(image, known)
    if not (isinstance(remover, GuidedRemover) and 0 < len(known) < len(markers)):
        return cleaned
    for x, y, side in filter(lambda box: np.isfinite(box).all(), map(crops.hand_box, hands_px)):
        left, top, right, bottom = (
            (np.array([x, y, x, y]) + side * np.array([-0.7, -0.7, 0.7, 0.7])).clip(0).astype(int)
        )
        if (region := cleaned[top:bottom, left:right]).size:
            lost = remover.find(region, [float(np.median(known[:, 2]))])[: len(markers) - len(known)]
            region[:] = remover(region, lost)
    return cleaned
