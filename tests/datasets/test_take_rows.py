from collections import Counter

import numpy as np

from barehand.capture.labels import TakeLabels
from barehand.datasets.take_rows import kept_frames, take_rows
from support import CAMERA, stick_hand


def test_fast_video_is_thinned_evenly():
    assert kept_frames(np.arange(24) / 240, 120).tolist() == list(range(0, 24, 2))
    assert len(kept_frames(np.arange(24) / 30.1, 30)) == 24


def test_a_take_is_cut_in_time_by_its_labelled_frames_and_a_lost_finger_keeps_its_frame(project):
    joints = np.tile(stick_hand(0)[1].joints_mm, (40, 1, 1))
    joints[20:], joints[3, 17:] = np.nan, np.nan
    states = np.isfinite(joints[..., 0]).astype(np.uint8)
    labels = TakeLabels(CAMERA, np.arange(40) / 30, {"right": joints}, {"right": states}, joints, 2.0)
    columns = {"source": "takes", "simulated": False, "subject": "a", "take": "a"}
    rows = list(take_rows(labels, project.params.ingest, None, **columns))
    hands = [row for row in rows if row.view == "hand"]
    assert Counter(row.split for row in hands) == {"train": 14, "val": 3, "test": 3}
    assert hands[3].joint_state.sum() == 17 and max(row.frame for row in rows) == 19
    np.testing.assert_allclose(hands[0].markers_px[0, 2], 2 * 300 / 500)
