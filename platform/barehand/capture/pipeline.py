"""From a take's files to its labels: read, repair and solve, align with the video, resample."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from barehand.capture.key_depth import KeyDepths, read_key_depths
from barehand.capture.labels import TakeLabels
from barehand.capture.marker_set import MarkerSet, load_marker_set
from barehand.capture.markers import Markers
from barehand.capture.midi import Note, depths_of_notes, read_notes
from barehand.capture.piano_frame import find_piano
from barehand.capture.quality import PianoQuality, take_quality
from barehand.capture.readers.formats import read_export, read_markers
from barehand.capture.resample import interpolate, interpolate_state
from barehand.capture.rig import Rig, load_rig
from barehand.capture.solver.solve import Solution, solve_take
from barehand.capture.sync.alignment import align
from barehand.capture.take import Take
from barehand.capture.units import MM_PER_UNIT
from barehand.capture.video import VideoInfo, probe
from barehand.errors import InputError, InputErrors

T = TypeVar("T")


@dataclass(frozen=True)
class Recordings:
    video: VideoInfo
    markers: Markers
    marker_set: MarkerSet
    rig: Rig
    flat_hand: Markers | None
    notes: list[Note] | None
    key_depths: KeyDepths | None


def label_take(take: Take) -> TakeLabels:
    """Raises InputError, or InputErrors with every file's fault at once, each naming the take."""
    if take.bare:
        raise InputError(
            take.folder, "a bare take has no markers to label", "Use `take_video` for its frames"
        )
    try:
        return _label(take, _read(take))
    except InputError as error:
        raise InputErrors([_naming(take, fault) for fault in _each(error)]) from error


def take_video(take: Take) -> VideoInfo:
    """The take's video, at `video_rate_hz` if that is stated. Gaps in its timestamps are kept."""
    video = probe(take.video)
    if take.video_rate_hz is None:
        return video
    return replace(video, times_s=video.times_s * video.rate_hz / take.video_rate_hz)


def _read(take: Take) -> Recordings:
    faults: list[InputError] = []

    def read(reader: Callable[..., T], source: object, **options: object) -> T | None:
        try:
            return None if source is None else reader(source, **options)
        except InputError as error:
            faults.extend(_each(error))
            return None

    video, rig = read(take_video, take), read(load_rig, take)
    markers = read(read_markers, take.markers, rate_hz=take.rate_hz, units=take.units)
    marker_set = read(load_marker_set, take.marker_set)
    # A still pose needs no rate, and `units` describes the take's own file first.
    flat_export = read(read_export, take.flat_hand)
    flat_units = flat_export and (flat_export.units or take.units)
    flat_rate_hz = flat_export and (flat_export.rate_hz or 1)
    flat_hand = read(read_markers, flat_export and take.flat_hand, rate_hz=flat_rate_hz, units=flat_units)
    notes, key_depths = read(read_notes, take.midi), read(read_key_depths, take.key_depth)
    if faults:
        raise InputErrors(faults)
    assert video and markers and marker_set and rig
    marker_set = replace(marker_set, diameter_mm=take.marker_diameter_mm or marker_set.diameter_mm)
    return Recordings(video, markers, marker_set, rig, flat_hand, notes, key_depths)


def _label(take: Take, read: Recordings) -> TakeLabels:
    solution = solve_take(read.markers, read.marker_set, read.flat_hand, take.table_height_mm, take.up_axis)
    markers = solution.markers
    piano_from_world, residual_mm = _piano(take, read.markers, solution)
    alignment = align(take, markers, read.marker_set, read.rig, read.video)

    times_s = alignment.times_s
    rows = (times_s - markers.start_s) * markers.rate_hz
    # A found offset is never exact: a frame that misses the markers' ends by a hair is on them.
    ends = rows.clip(0, len(markers.positions_mm) - 1)
    rows = np.where(abs(rows - ends) < 0.5, ends, rows)
    for frames in alignment.unusable.values():
        rows[frames] = -1
    joints_mm = {side: interpolate(joints, rows) for side, joints in solution.joints_mm.items()}
    labelled = np.any([np.isfinite(joints).any((1, 2)) for joints in joints_mm.values()], axis=0)
    if not labelled.any():
        raise InputError(take.folder, "no frame of the video has markers", "Check `time_offset_s`")

    key_depth_mm = read.key_depths.at(times_s - take.key_depth_offset_s) if read.key_depths else None
    midi_s = times_s - take.midi_offset_s
    piano = PianoQuality(
        keyboard_residual_mm=residual_mm,
        midi_notes=None
        if read.notes is None
        else sum(bool(midi_s[0] <= n.start_s <= midi_s[-1]) for n in read.notes),
        key_depth_share=None if key_depth_mm is None else float(np.isfinite(key_depth_mm).any(1).mean()),
    )
    file_notes = [
        f"{take.markers and take.markers.name}: {note}" for note in solution.quality["repair"]["notes"]
    ]
    file_notes += [f"flat hand: {note}" for note in (read.flat_hand.notes if read.flat_hand else ())]
    file_notes += [f"key depth: {note}" for note in (read.key_depths.notes if read.key_depths else ())]
    quality = take_quality(take, markers, solution.quality, read.video, alignment, labelled, piano)
    quality["notes"][:0] = file_notes
    return TakeLabels(
        camera=alignment.camera,
        times_s=times_s,
        joints_mm=joints_mm,
        joint_state={side: interpolate_state(state, rows) for side, state in solution.joint_state.items()},
        markers_mm=interpolate(markers.positions_mm, rows),
        marker_radius_mm=read.marker_set.diameter_mm / 2,
        piano_from_world=piano_from_world,
        key_depth_mm=key_depth_mm,
        midi_depth_mm=None if read.notes is None else depths_of_notes(read.notes, midi_s),
        quality=dict(quality),
    )


def _piano(take: Take, markers: Markers, solution: Solution) -> tuple[np.ndarray | None, float | None]:
    if take.keyboard_points is None:
        return None, None
    points_mm = {
        key: np.array(point) * MM_PER_UNIT[markers.file_units] for key, point in take.keyboard_points.items()
    }
    piano_from_world, residual_mm = find_piano(points_mm, take.up_axis, take.folder)
    # Three points always fit something. The hands tell whether it is the piano that they play.
    worn = solution.markers.positions_mm[:: max(1, len(markers.positions_mm) // 500)].reshape(-1, 3)
    across, height, back = np.nanmedian(worn, axis=0) @ piano_from_world[:, :3].T + piano_from_world[:, 3]
    if not (abs(across) < 800 and -10 < height < 400 and -250 < back < 500):
        cause = "by `keyboard_points`, the hands are not over the keys"
        raise InputError(take.folder, cause, "Measure the points in the markers' world, and check `up_axis`")
    return piano_from_world, round(residual_mm, 2)


def _each(error: InputError) -> list[InputError]:
    return error.errors if isinstance(error, InputErrors) else [error]


def _naming(take: Take, fault: InputError) -> InputError:
    """The solver names a file by its key in take.yaml, and a shared file's path does not name the take."""
    where = {"markers": take.markers, "flat_hand": take.flat_hand}.get(fault.where) or fault.where
    if not str(where).startswith(str(take.folder)):
        where = f"{take.folder}: {where}"
    return InputError(where, fault.cause, fault.remedy)
