import json

import numpy as np
import pytest

from barehand.capture.describe import describe
from barehand.capture.readers.calibration import read_calibration
from barehand.capture.readers.formats import read_markers
from barehand.capture.video import probe, read_frames
from barehand.errors import InputError


def test_marker_files_give_what_other_readers_give(real_data):
    for name, expected in json.loads((real_data / "mocap/expected.json").read_text()).items():
        path = real_data / "mocap" / name
        if not expected["markers"]:
            with pytest.raises(InputError, match=r"no markers.*Export it again with Markers"):
                read_markers(path)
            continue
        stated = {"rate_hz": 120, "units": "mm"} if "guitar" in name else {}
        found = describe(path, **stated)
        found["markers"] = len(found["markers"])
        first = expected.pop("first_marker", None)
        assert {key: found[key] for key in expected} == expected, name
        if first:
            position = read_markers(path, **stated).positions_mm[first["first_valid_row"], 0]
            assert position == pytest.approx(first["xyz_mm"], abs=0.006), name


@pytest.mark.parametrize(("pattern", "count", "within_mm"), [("*_[ir]*.c3d", 6, 0.3), ("vicon.*", 2, 0.01)])
def test_encodings_of_one_take_agree(real_data, pattern, count, within_mm):
    first, *others = map(read_markers, sorted((real_data / "mocap/formats").glob(pattern)))
    assert len(others) == count - 1
    for other in others:
        assert [name.split(":")[-1] for name in other.names] == [name.split(":")[-1] for name in first.names]
        np.testing.assert_allclose(other.positions_mm, first.positions_mm, atol=within_mm)


def test_qualisys_agrees_with_its_conversion_by_pose2sim(real_data):
    own, converted = (
        read_calibration(real_data / "calibration" / name)
        for name in ("qualisys.qca.txt", "qualisys-as-pose2sim.toml")
    )
    for name, camera in converted.cameras.items():
        assert own.cameras[name].size == camera.size
        np.testing.assert_allclose(own.cameras[name].matrix, camera.matrix)
        np.testing.assert_allclose(own.cameras[name].rotation, camera.rotation, atol=1e-6)
        np.testing.assert_allclose(own.cameras[name].translation_mm, camera.translation_mm * 1000)


def test_motives_cameras_stand_upright_or_inverted_and_face_the_floor(real_data):
    calibration = read_calibration(real_data / "calibration/motive.mcal")
    assert calibration.colour == ("C11764",) and len(calibration.cameras) == 13
    assert calibration.cameras["C11764"].distortion[0] == pytest.approx(0.136385, abs=1e-6)
    for camera in calibration.cameras.values():
        assert camera.from_world(np.zeros(3))[2] > 1000 and camera.rotation[2, 1] < 0


def test_the_binary_calibration_asks_for_mcal(real_data):
    with pytest.raises(InputError, match=r"as \.mcal"):
        read_calibration(real_data / "calibration/motive-binary.cal")


@pytest.mark.parametrize(("name", "frames"), [("lesson.mp4", 816), ("with-midi/a.wmv", 914)])
def test_real_videos_are_counted_and_sought(real_data, name, frames):
    path = real_data / "piano" / name
    assert len(probe(path).times_s) == frames
    assert [frame.index for frame in read_frames(path, frames - 3)] == [*range(frames - 3, frames)]
