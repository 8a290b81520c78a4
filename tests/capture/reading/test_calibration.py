import cv2
import numpy as np
import pytest

from barehand.capture.readers.calibration import read_calibration
from barehand.capture.rig import load_rig
from barehand.capture.take import Take
from barehand.errors import InputError

MATRIX = np.array([[900.0, 0, 630], [0, 910, 350], [0, 0, 1]])
DISTORTION = np.array([-0.2, 0.1, 0.003, -0.002, 0.01])
RVEC, SHIFT_MM = np.array([2.1, 0.3, -0.4]), np.array([50.0, -120, 1400])
ROTATION = cv2.Rodrigues(RVEC)[0]
CENTRE_MM, LOOKING_BACK = -ROTATION.T @ SHIFT_MM, ROTATION * [[1], [-1], [-1]]


def attributes(names, values):
    return " ".join(f'{name}="{value}"' for name, value in zip(names.split(), np.ravel(values), strict=True))


def toml(*names):
    return "".join(
        f'[cam_{name}]\nname = "{name}"\nsize = [1280, 720]\nmatrix = {MATRIX.tolist()}\n'
        f"distortions = {DISTORTION.tolist()}\nrotation = {RVEC.tolist()}\n"
        f"translation = {(SHIFT_MM / 1000).tolist()}\n"
        for name in names
    ).encode()


def mcal():
    lens = (
        "HorizontalFocalLength VerticalFocalLength LensCenterX LensCenterY k1 k2 TangentialX TangentialY k3"
    )
    pose = "X Y Z " + " ".join(f"OrientMatrix{i}" for i in range(9))
    camera = f"""<Attributes ImagerPixelWidth="1280" ImagerPixelHeight="720"/>
        <Intrinsic {attributes(lens, np.ones(9))}/>
        <IntrinsicStandardCameraModel {attributes(lens, [900, 910, 630, 350, *DISTORTION])}/>
        <Extrinsic {attributes(pose, [*CENTRE_MM / 1000, *LOOKING_BACK.T.ravel()])}/>"""
    return f"""<?xml version="1.0" encoding="UTF-16LE"?><calibrationProfile><Calibration><Cameras>
        <Camera Serial="M1">{camera}</Camera><Camera Serial="C2">{camera}<ColorCamera/></Camera>
        </Cameras></Calibration></calibrationProfile>""".encode("utf-16")


def qca():
    lens = "focalLengthU focalLengthV centerPointU centerPointV radialDistortion1 radialDistortion2"
    lens += " tangentalDistortion1 tangentalDistortion2 radialDistortion3"
    pose = "x y z r11 r12 r13 r21 r22 r23 r31 r32 r33"
    return f"""<calibration><cameras><camera serial="1" model="Miqus Video">
        <fov_video left="0" right="1279" top="8" bottom="727"/>
        <transform {attributes(pose, [*CENTRE_MM, *LOOKING_BACK.ravel()])}/>
        <intrinsic {attributes(lens, [*np.array([900, 910, 630, 358]) * 64, *DISTORTION])}/>
        </camera></cameras></calibration>""".encode()


def opencv(placed=True):
    storage = cv2.FileStorage(".yml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    entries = {
        "image_width": 1280,
        "image_height": 720,
        "camera_matrix": MATRIX,
        "distCoeffs": DISTORTION[None],
    }
    for key, value in (entries | ({"R": ROTATION, "T": SHIFT_MM[None] / 1000} if placed else {})).items():
        storage.write(key, value)
    return storage.releaseAndGetString().encode()


FILES = {"a.toml": toml("top"), "a.mcal": mcal(), "a.qca.txt": qca(), "a.yml": opencv()}


def rig(folder, name, content, **settings):
    (folder / name).write_bytes(content)
    return load_rig(
        Take(name="a", folder=folder, files=(), subject="a", video="a", calibration=folder / name, **settings)
    )


@pytest.mark.parametrize("name", FILES)
def test_every_format_projects_as_opencv_does(tmp_path, name):
    loaded = rig(tmp_path, name, FILES[name], calibration_units="metres")
    points = np.random.default_rng(0).uniform(-400, 400, (20, 3))
    expected = cv2.projectPoints(points, RVEC, SHIFT_MM, MATRIX, DISTORTION)[0][:, 0]
    assert loaded.cameras[loaded.chosen].size == (1280, 720)
    np.testing.assert_allclose(loaded.cameras[loaded.chosen].project(points), expected, atol=1e-6)


@pytest.mark.parametrize("name", FILES)
def test_a_file_cut_short_never_gives_a_placed_camera(tmp_path, name):
    for length in range(0, len(FILES[name]) - 12, 11):
        (tmp_path / name).write_bytes(FILES[name][:length])
        try:
            assert not read_calibration(tmp_path / name).placed
        except InputError as error:
            assert name in str(error)


@pytest.mark.parametrize(
    ("name", "content", "settings", "message"),
    [
        ("a.toml", toml("top"), {}, "calibration_units"),
        ("a.toml", toml("top", "side"), {"calibration_units": "m"}, "one of top, side"),
        ("a.toml", toml("top"), {"calibration_units": "m", "camera": "tpo"}, "no camera is named `tpo`"),
        ("a.toml", toml("top") + b"fisheye = true", {"calibration_units": "m"}, "fisheye"),
        ("a.yml", opencv(placed=False), {}, "not where the camera stands"),
        ("a.cal", b"\xf6]R2\x14\0", {}, r"as \.mcal"),
    ],
    ids=range(6),
)
def test_what_a_calibration_leaves_open_is_asked_for(tmp_path, name, content, settings, message):
    with pytest.raises(InputError, match=message):
        rig(tmp_path, name, content, **settings)
