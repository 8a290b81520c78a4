"""One piece of the removal job: a stretch of one video in, one Parquet file out."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from barehand.capture.video import read_frames
from barehand.datasets.table import SampleTable, write_samples
from barehand.inference.remover import GuidedRemover, Remover, load_remover
from barehand_models.geometry import crops
from barehand_models.sample import Sample


@dataclass(frozen=True)
class Shard:
    video: Path
    labels: Path
    frames: range
    output: Path


class ShardCleaner:
    """A Ray Data actor. Only a shard's number passes through the object store: pixels never do."""

    def __init__(self, shards: list[Shard], method: str, model: Path) -> None:
        cv2.setNumThreads(1)
        self.shards, self.remover = shards, load_remover(method, model, threads=1)

    def __call__(self, batch: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        for number in batch["item"]:
            write_samples(self.shards[number].output, cleaned_rows(self.shards[number], self.remover))
        return batch


def cleaned_rows(shard: Shard, remover: Remover) -> Iterator[Sample]:
    rows_of = defaultdict(list)
    for row in SampleTable.read(shard.labels, frames=shard.frames, pixels=False):
        rows_of[row.frame].append(row)
    for frame in read_frames(shard.video, shard.frames.start, shard.frames.stop):
        if rows := rows_of.get(frame.index):
            cleaned = clean_frame(frame.image, rows, remover)
            yield from (row.cut_from(cleaned) for row in rows)


def clean_frame(image: crops.Image, rows: list[Sample], remover: Remover) -> crops.Image:
    """Remove the frame's projected markers, and look on each hand for any that the capture lost."""
    markers = rows[0].markers_px
    assert markers is not None
    known = markers[np.isfinite(markers).all(axis=1)]
    cleaned = remover(image, known)
    if not (isinstance(remover, GuidedRemover) and 0 < len(known) < len(markers)):
        return cleaned
    for row in rows:
        if row.joints_px is not None:
            x, y, side = crops.hand_box(row.joints_px)
            left, top, right, bottom = (
                np.array([x - 0.7 * side, y - 0.7 * side, x + 0.7 * side, y + 0.7 * side]).clip(0).astype(int)
            )
            if (region := cleaned[top:bottom, left:right]).size:
                lost = remover.find(region, [float(np.median(known[:, 2]))])[: len(markers) - len(known)]
                region[:] = remover(region, lost)
    return cleaned
