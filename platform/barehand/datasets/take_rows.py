"""A take's labels as rows of the sample table. The removal job adds their pixels."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from barehand.capture.labels import TakeLabels
from barehand.datasets.rows import Hand, hand_row, scene_row
from barehand.datasets.splits import split_in_time
from barehand.project.params import Ingest
from barehand_models.sample import Sample, Split

MOST_LOST_FOR_SCENE = 5  # joints of a hand. With more, its box is unknown and it would pass for background.


def kept_frames(times_s: np.ndarray, most_fps: float) -> np.ndarray:
    """Every n-th frame, for the least n that brings the rate down to `most_fps`."""
    rate = 1 / np.median(np.diff(times_s)) if len(times_s) > 1 else most_fps
    return np.arange(0, len(times_s), max(1, int(np.ceil(rate / most_fps - 0.05))))


def projected_markers(labels: TakeLabels, frames: np.ndarray | slice) -> np.ndarray:
    """Each marker's x, y and radius in pixels, for these frames."""
    camera, markers_mm = labels.camera, labels.markers_mm[frames]
    radii_px = labels.marker_radius_mm * camera.intrinsics[:2].mean() / camera.from_world(markers_mm)[..., 2:]
    return np.concatenate([camera.project(markers_mm), radii_px], axis=-1)


def take_rows(labels: TakeLabels, settings: Ingest, split: Split | None, **columns: Any) -> Iterator[Sample]:
    camera, frames = labels.camera, kept_frames(labels.times_s, settings.most_fps)
    joints_px = {side: camera.project(joints[frames]) for side, joints in labels.joints_mm.items()}
    joints_mm = {side: camera.from_world(joints[frames]) for side, joints in labels.joints_mm.items()}
    markers_px = projected_markers(labels, frames)
    piano = None
    if labels.piano_from_world is not None:
        turn = labels.piano_from_world[:, :3] @ camera.rotation.T
        piano = np.column_stack([turn, labels.piano_from_world[:, 3] - turn @ camera.translation_mm])

    # A take that is cut in time is cut by its labelled frames: the video may outlast the markers.
    labelled = np.any([np.isfinite(joints).any(axis=(1, 2)) for joints in joints_px.values()], axis=0)
    shares_done = (np.cumsum(labelled) - labelled) / max(labelled.sum(), 1)
    next_scene_s = -np.inf
    for row, frame in enumerate(frames):
        shared = columns | {
            "split": split or split_in_time(shares_done[row]),
            "frame": int(frame),
            "frame_size": np.array(camera.size),
            "time_s": float(labels.times_s[frame]),
            "marked": True,
            "intrinsics": camera.intrinsics,
            "markers_px": markers_px[row],
        }
        keys = {
            "piano_from_camera": piano,
            "key_depth_mm": None if labels.key_depth_mm is None else labels.key_depth_mm[frame],
            "midi_depth_mm": None if labels.midi_depth_mm is None else labels.midi_depth_mm[frame],
        }
        hands = [
            Hand(joints_px[side][row], side, joints_mm[side][row], labels.joint_state[side][frame])
            for side in joints_px
        ]
        seen = [hand for hand in hands if hand.in_view(camera.size)]
        yield from (hand_row(hand, settings.crop_px, **shared, **keys) for hand in seen)
        if labels.times_s[frame] >= next_scene_s and all(
            (~h.present).sum() <= MOST_LOST_FOR_SCENE for h in hands
        ):
            next_scene_s = labels.times_s[frame] + 0.999 / settings.scenes_per_second
            yield scene_row(seen, camera.size, settings.scene_px, **shared)
