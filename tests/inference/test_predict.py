import shutil

import numpy as np
import pandas as pd
import pytest

import barehand
from barehand.capture.video import VideoWriter, probe
from barehand.files import read_json, write_json
from barehand.inference.media import write_png
from support import SKIN, command, stick_hand

EMPTY = np.full((240, 320, 3), SKIN, np.uint8)


def test_a_video_gives_one_track_whose_joints_follow_the_hand(trained, tmp_path):
    with VideoWriter(tmp_path / "my clip é.mp4", rate_hz=25) as writer:
        for frame in range(12):
            writer.write(EMPTY if frame in (5, 6) else stick_hand(2 * frame)[0])
    command(
        "barehand",
        "predict",
        tmp_path / "my clip é.mp4",
        "-o",
        tmp_path / "out",
        "--model",
        trained / "exported",
    )

    poses, angles = pd.read_csv(tmp_path / "out/poses.csv"), pd.read_csv(tmp_path / "out/angles.csv")
    assert " ".join(poses) == "source frame time_s hand side joint u_px v_px x_mm y_mm z_mm confidence"
    assert " ".join(angles) == "source frame time_s hand side finger joint axis angle_deg confidence"
    assert set(poses.frame) == set(angles.frame) == set(range(12)) - {5, 6}
    assert (set(poses.source), set(poses.hand), set(poses.side)) == ({"my clip é.mp4"}, {0}, {"right"})
    assert poses.time_s.tolist() == pytest.approx(poses.frame / 25) and angles.notna().all(axis=None)
    for frame, joints in poses.groupby("frame"):
        true = stick_hand(2 * frame)[1]
        assert np.linalg.norm(joints[["u_px", "v_px"]] - true.joints_px, axis=1).mean() < 10
        assert (
            np.linalg.norm(
                joints[["x_mm", "y_mm", "z_mm"]] - (true.joints_mm - true.joints_mm[0]), axis=1
            ).mean()
            < 25
        )
    assert len(probe(tmp_path / "out/my clip é.mp4.overlay.mp4").times_s) == 12


def test_a_folder_of_images_with_awkward_names(trained, tmp_path):
    write_png(tmp_path / "in/=1+1.png", stick_hand(3)[0])
    write_png(tmp_path / "in/nothing.PNG", EMPTY)
    write_png(tmp_path / "in/sliver.png", EMPTY[:1])
    found = barehand.predict(tmp_path / "in", tmp_path / "out", trained / "exported", overlay=False)
    assert (found.frames, found.hands) == (3, 1)
    assert set(pd.read_csv(tmp_path / "out/poses.csv").source) == {"'=1+1.png"}
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["angles.csv", "poses.csv"]


def test_bad_input_gives_one_message_and_keeps_earlier_results(trained, tmp_path):
    (tmp_path / "broken.mp4").write_bytes(b"not a video")
    (tmp_path / "poses.csv").write_text("earlier")
    said = command(
        "barehand",
        "predict",
        "broken.mp4",
        "-o",
        ".",
        "--model",
        trained / "exported",
        cwd=tmp_path,
        status=2,
    )
    assert "broken.mp4" in said and "Traceback" not in said
    assert sorted(file.name for file in tmp_path.iterdir()) == ["broken.mp4", "poses.csv"]
    assert (tmp_path / "poses.csv").read_text() == "earlier"


def test_the_wrong_kind_of_model_and_a_newer_format_are_refused(trained, tmp_path):
    with pytest.raises(barehand.InputError, match="mrnet is not a pose model"):
        barehand.load_model(trained / "mrnet")
    newer = shutil.copytree(trained / "exported", tmp_path / "newer")
    write_json(newer / "model.json", read_json(newer / "model.json") | {"format_version": 99})
    with pytest.raises(barehand.InputError, match="Upgrade"):
        barehand.load_model(newer)
