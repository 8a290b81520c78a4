"""Ten minutes, with frames drawn only when they are asked for."""

import numpy as np
import pytest

from barehand.capture.sync import blobs
from barehand.capture.sync.trial import attempt
from barehand.capture.sync.view import View
from barehand.capture.video import Frame, VideoInfo

FRAMES = 36_000


@pytest.mark.parametrize(
    "shown",
    [np.arange(FRAMES) * 1.001, np.delete(np.arange(FRAMES + 5), [9000, 20_111, 20_112, 20_113, 33_333])],
    ids=["59.94 Hz called 60", "removed frames"],
)
def test_a_long_take_is_followed_from_few_frames(scene, monkeypatch, shown):
    times_s, asked = 12.3456 + shown / 60, []

    def draw(_, indices):
        asked.extend(indices)
        return (Frame(index, 0, lambda index=index: scene.picture(times_s[index])) for index in indices)

    monkeypatch.setattr(blobs, "read_chosen", draw)
    video = VideoInfo(scene.camera.size, np.arange(FRAMES) / 60, np.arange(0, FRAMES, 250))
    trial = attempt(View(scene.markers(620, 120), 4, scene.camera), blobs.Footage(scene.folder), video)
    assert trial.share > 0.5 and trial.clock.sure.mean() > 0.999 and len(asked) < 400
    assert abs(trial.clock.times_s - times_s)[trial.clock.sure].max() < 1 / 240
