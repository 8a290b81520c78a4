"""The files that a lab's equipment would write."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import c3d
import cv2
import mido
import numpy as np
from jaxtyping import Float

from barehand.studio.music import Stroke
from barehand_models.geometry.camera import Camera
from barehand_models.geometry.crops import Image
from barehand_models.geometry.keyboard import LOWEST_NOTE, NOTES

_TICKS_PER_BEAT, _TICKS_PER_S = 960, 1920  # at MIDI's default of 120 beats a minute


@contextmanager
def video_writer(path: Path, size: tuple[int, int], fps: float) -> Iterator[Callable[[Image], None]]:
    """Yield a function that appends a frame to an H.264 video."""
    with av.open(path, "w") as container:
        options = {"crf": "18", "preset": "ultrafast", "threads": "1", "g": str(round(2 * fps))}
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
        stream.width, stream.height = size

        def append(image: Image) -> None:
            planes = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420), np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))

        yield append
        container.mux(stream.encode())


def write_c3d(
    path: Path,
    names: Sequence[str],
    points: Float[np.ndarray, "frames markers 3"],
    rate_hz: float,
    units: str,
) -> None:
    """NaN is written as a sample that the system lost."""
    rows = np.pad(np.nan_to_num(points), ((0, 0), (0, 0), (0, 2))).astype(np.float32)
    rows[np.isnan(points[..., 0]), 3] = -1
    frames = np.empty((len(rows), 2), object)
    for frame, row in zip(frames, rows, strict=True):
        frame[0], frame[1] = row, np.zeros((0, 0))
    writer = c3d.Writer(point_rate=rate_hz, point_units=units)
    writer.set_point_labels(list(names))
    writer.add_frames(frames)
    with path.open("wb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No analog data")
        writer.write(file)


def write_calibration(path: Path, camera: Camera, name: str, mm_per_unit: float) -> None:
    """As Anipose does: a rotation vector and a translation, from the world to the camera."""
    fields = {
        "size": camera.size,
        "matrix": camera.matrix,
        "distortions": camera.distortion,
        "rotation": cv2.Rodrigues(camera.rotation)[0].ravel(),
        "translation": camera.translation_mm / mm_per_unit,
    }
    lines = [f"{key} = {np.asarray(value).tolist()}" for key, value in fields.items()]
    path.write_text("\n".join(["[cam_0]", f'name = "{name}"', *lines, ""]))


def write_midi(path: Path, strokes: Sequence[Stroke]) -> None:
    events = [(s.start_s, "note_on", s.key, s.velocity) for s in strokes]
    events += [(s.end_s, "note_off", s.key, 0) for s in strokes]
    track, now = mido.MidiTrack(), 0
    for time_s, kind, key, velocity in sorted(events):
        tick = round(time_s * _TICKS_PER_S)
        track.append(mido.Message(kind, note=key + LOWEST_NOTE, velocity=velocity, time=tick - now))
        now = tick
    mido.MidiFile(type=0, ticks_per_beat=_TICKS_PER_BEAT, tracks=[track]).save(path)


def write_key_depths(path: Path, times_s: np.ndarray, depths_mm: Float[np.ndarray, "frames 88"]) -> None:
    header = ",".join(["time_s", *map(str, NOTES)])
    formats = ["%.5f", *["%g"] * len(NOTES)]
    np.savetxt(path, np.column_stack([times_s, depths_mm.round(2)]), formats, ",", header=header, comments="")
