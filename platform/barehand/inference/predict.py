"""Tracking the hands in an image, a folder or a video, into files."""

import itertools
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from barehand.capture.video import VideoWriter, is_image, probe, read_frames, read_image
from barehand.inference.drawing import draw_skeleton
from barehand.inference.media import list_media, refuse_to_overwrite, write_png
from barehand.inference.pose_files import Write, pose_files
from barehand.inference.tracker import TrackedHand, Tracker
from barehand.progress import progress
from barehand_models.geometry.crops import Image


@dataclass
class Predicted:
    frames: int = 0
    hands: int = 0


def predict_media(source: Path, output: Path, tracker: Tracker, overlay: bool = True) -> Predicted:
    files = list_media(source)
    # The whole name, since a.jpg and a.png can share a folder.
    overlays = [output / f"{file.name}.overlay.{'png' if is_image(file) else 'mp4'}" for file in files]
    refuse_to_overwrite(files, overlays)
    counts = Predicted()
    with pose_files(output) as write:
        jobs = list(zip(files, overlays, strict=True))
        for file, target in progress(jobs, "Finding hands") if len(jobs) > 1 else jobs:
            (_predict_image if is_image(file) else _predict_video)(
                file, target if overlay else None, tracker, write, counts
            )
    return counts


def _predict_image(
    file: Path, overlay: Path | None, tracker: Tracker, write: Write, counts: Predicted
) -> None:
    image = read_image(file)
    hands = tracker.predict(image)
    for hand in hands:
        write(file.name, 0, 0.0, hand)
    counts.frames, counts.hands = counts.frames + 1, counts.hands + len(hands)
    if overlay:
        write_png(overlay, _drawn(image, hands))


def _predict_video(
    file: Path, overlay: Path | None, tracker: Tracker, write: Write, counts: Predicted
) -> None:
    info = probe(file)
    frames, for_tracker = itertools.tee(read_frames(file))
    tracked = zip(frames, tracker.track(frame.image for frame in for_tracker), strict=True)
    with (
        VideoWriter(overlay, rate_hz=info.rate_hz, crf=21, sound_from=file)
        if overlay
        else nullcontext() as writer
    ):
        for frame, hands in progress(tracked, file.name, len(info.times_s)):
            for hand in hands:
                write(file.name, frame.index, frame.time_s, hand)
            counts.frames, counts.hands = counts.frames + 1, counts.hands + len(hands)
            if writer:
                writer.write(_drawn(frame.image, hands), frame.time_s)


def _drawn(image: Image, hands: list[TrackedHand]) -> Image:
    image = image.copy()
    for hand in hands:
        draw_skeleton(image, hand.joints_px)
    return image
