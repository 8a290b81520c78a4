"""Puts the markers on the video, or refuses: no fault is worse than silently wrong labels."""

from dataclasses import dataclass

import numpy as np

from barehand.capture.markers import Markers
from barehand.capture.rig import Rig
from barehand.capture.sync.blobs import Footage
from barehand.capture.sync.clock import Clock, Survey
from barehand.capture.sync.conventions import conventions
from barehand.capture.sync.diagnosis import diagnose
from barehand.capture.sync.dropouts import find_dropouts
from barehand.capture.sync.trial import CONVINCING, ENOUGH, Trial, attempt
from barehand.capture.sync.view import Landing, View
from barehand.capture.take import Take
from barehand.capture.video import VideoInfo
from barehand.errors import InputError
from barehand_models.geometry.camera import Camera

MAX_OFFSET_ERROR = (
    0.6  # frames. Exposure and a rolling shutter move the picture's moment by up to half of one
)
LOST_FRAMES = 3


@dataclass(frozen=True)
class Alignment:
    camera: Camera
    camera_name: str
    convention: str
    times_s: np.ndarray  # the markers' time at each frame
    clock: Clock | None  # as found from the video; None if the take switches the check off
    unusable: dict[str, list[int]]  # frames that get no labels, by reason


def align(take: Take, markers: Markers, diameter_mm: float, rig: Rig, video: VideoInfo) -> Alignment:
    cameras = dict(conventions(rig.cameras[rig.chosen], video.size))
    if not take.check_alignment and cameras and take.time_offset_s is not None:
        convention, camera = next(iter(cameras.items()))
        return Alignment(camera, rig.chosen, convention, video.times_s + take.time_offset_s, None, {})

    footage = Footage(take.video)
    trials: dict[str, Trial] = {}
    for name, camera in cameras.items():
        if trial := attempt(View(markers, diameter_mm, camera), footage, video, take.time_offset_s):
            trials[name] = trial
            if trial.share >= CONVINCING:
                break
    convention = max(trials, key=lambda name: trials[name].share, default="")
    share = trials[convention].share if trials else 0.0
    # A weak fit passes only if no known mistake explains the video much better.
    if share < CONVINCING:
        fault = diagnose(take, markers, diameter_mm, rig, footage, video, trials.get(convention))
        if fault is not None:
            raise InputError(take.folder, *fault)

    view, found, clock = trials[convention]
    times_s = _settle_offset(take, view, found, clock, 1 / video.rate_hz)
    black, repeated = find_dropouts(take.video, video, view, times_s)
    unusable = {
        "black": black,
        "repeated": repeated,
        "near a removed frame": np.flatnonzero(~clock.sure).tolist(),
        "markers not seen": _lost_frames(clock.landing, len(times_s)),
    }
    return Alignment(
        view.camera, rig.chosen, convention, times_s, clock, {why: at for why, at in unusable.items() if at}
    )


def _settle_offset(take: Take, view: View, found: Survey, clock: Clock, frame_s: float) -> np.ndarray:
    """The frames' times: from the stated offset if the video bears it out, else as found."""
    found_s, stated_s = clock.times_s[0], take.time_offset_s
    if stated_s is None:
        elsewhere = abs(found.offsets_s - found.best_s) > 0.25 + sum(abs(n) for _, n in clock.steps) * frame_s
        if clock.error_s > frame_s / 2 or found.scores[elsewhere].max(initial=0) > 0.97 * found.scores.max():
            cause = "the hands move too little, or too regularly, to find the video's time offset"
            raise InputError(take.folder, cause, "Add `time_offset_s`: the markers' time at the first frame")
        return clock.times_s
    if abs(stated_s - found_s) > max(MAX_OFFSET_ERROR * frame_s, 5 * clock.error_s):
        cause = (
            f"`time_offset_s` is {stated_s:g}, but the markers land on the video at {found_s:.4f}, "
            f"{abs(stated_s - found_s) / frame_s:.1f} frames away"
        )
        raise InputError(take.folder, cause, "Correct the time offset, or delete it and it will be found")
    return clock.times_s - found_s + stated_s


def _lost_frames(landing: Landing, count: int) -> list[int]:
    """Stretches where frame after frame has no markers where they should be: a knocked camera, say."""
    judged = landing.in_picture >= 8
    shares = (landing.landed - landing.by_chance)[judged] / (landing.in_picture - landing.by_chance + 1)[
        judged
    ]
    lost = np.r_[False, shares < min(ENOUGH, landing.share / 2), False]
    bounds = np.r_[-1, landing.frames[judged], count]
    runs = np.flatnonzero(np.diff(lost)).reshape(-1, 2)
    return [
        frame
        for first, stop in runs
        if stop - first >= LOST_FRAMES
        for frame in range(bounds[first] + 1, bounds[stop + 1])
    ]
