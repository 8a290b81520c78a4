"""One camera tried against the video."""

from typing import NamedTuple

from barehand.capture.sync.blobs import Footage
from barehand.capture.sync.clock import MAX_DRIFT, Clock, Survey, follow, survey
from barehand.capture.sync.view import View
from barehand.capture.video import VideoInfo

# Shares of the markers in the picture that land on a blob, beyond luck. Some are always hidden or blurred.
ENOUGH, CONVINCING = 0.25, 0.5
MIN_DIAMETER_PX, MAX_DIAMETER_PX = 1.5, 100


class Trial(NamedTuple):
    view: View
    survey: Survey
    clock: Clock

    @property
    def share(self) -> float:
        """0 if the markers land only on a clock that no recording has."""
        clock = self.clock
        erratic = len(clock.steps) > len(clock.landing.frames) / 4 or any(
            jump < -2 for _, jump in clock.steps
        )
        return 0 if erratic or self.drifts else max(clock.landing.share(), 0)

    @property
    def drifts(self) -> bool:
        """By more than two clocks do, and enough to see."""
        drift, times_s = abs(self.clock.drift), self.clock.times_s
        return drift > MAX_DRIFT and drift * len(times_s) > 1


def could_see(view: View) -> bool:
    return view.share_in_picture > 0.1 and MIN_DIAMETER_PX <= view.diameter_px <= MAX_DIAMETER_PX


def attempt(view: View, footage: Footage, video: VideoInfo, stated_s: float | None = None) -> Trial | None:
    """None if this camera would not see the markers at all."""
    if not could_see(view):
        return None
    found = survey(view, footage, video)
    best = Trial(view, found, follow(view, footage, video, found.best_s))
    # Where the hands repeat themselves, the stated offset says which of the equal answers is meant.
    if stated_s is not None and abs(best.clock.times_s[0] - stated_s) > 1 / video.rate_hz:
        stated = Trial(view, found, follow(view, footage, video, stated_s))
        return stated if stated.share > 0.9 * best.share else best
    return best
