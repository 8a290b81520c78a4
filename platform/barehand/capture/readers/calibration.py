"""Calibration files, each into OpenCV's conventions."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
from numpy.typing import ArrayLike

from barehand.capture.readers.export import read_bytes
from barehand.errors import InputError
from barehand_models.geometry.camera import Camera

CALIBRATION_SUFFIXES = (".mcal", ".cal", ".qca.txt", ".qca", ".toml", ".yml", ".yaml", ".xml")
MAX_BYTES = 64 * 2**20
Y_UP_Z_BACK = np.diag([1.0, -1.0, -1.0])  # between OpenCV's camera axes and OpenGL's, either way


@dataclass(frozen=True)
class Calibration:
    format: str
    cameras: dict[str, Camera]
    units: str | None  # None where the format does not fix them: translations are then as the file has them
    colour: tuple[str, ...] = ()  # the cameras known to film in colour
    fisheye: tuple[str, ...] = ()
    placed: bool = True  # False if the file has only the lens, and not where the camera stands


def read_calibration(path: Path) -> Calibration:
    content = read_bytes(path, MAX_BYTES)
    if path.suffix.lower() == ".cal":
        remedy = "Export the calibration from Motive as .mcal"
        raise InputError(path, "Motive's .cal files are binary and undocumented", remedy)
    read: Callable[[bytes], Calibration] = _read_xml
    if path.suffix.lower() == ".toml":
        read = _read_toml
    elif b"opencv-matrix" in content or path.suffix.lower() in (".yml", ".yaml"):
        read = _read_opencv
    remedy = "Export it again: Motive .mcal, Qualisys .qca.txt, Anipose or Pose2Sim TOML, or OpenCV YAML"
    try:
        calibration = read(content)
    except KeyError as error:
        raise InputError(path, f"the calibration has no `{error.args[0]}`", remedy) from error
    except UnicodeError as error:
        raise InputError(path, "this is not UTF-8 text", "Save it as UTF-8") from error
    except (ValueError, TypeError, LookupError, ElementTree.ParseError) as error:
        raise InputError(path, f"the calibration is damaged or cut short ({error})", remedy) from error
    except (cv2.error, SystemError) as error:
        raise InputError(path, "OpenCV cannot read this as a calibration", remedy) from error
    if not calibration.cameras:
        raise InputError(path, "the file holds no calibrated camera", remedy)
    return calibration


def _read_toml(content: bytes) -> Calibration:
    cameras, fisheye = {}, []
    for key, table in tomllib.loads(content.decode("utf-8-sig")).items():
        if isinstance(table, dict) and key.lower() != "metadata":
            name = key if str(table.get("name", key)) in cameras else str(table.get("name", key))
            cameras[name] = _camera(
                *(table[k] for k in ("size", "matrix", "distortions", "rotation", "translation"))
            )
            fisheye += [name] if table.get("fisheye") else []
    return Calibration("Anipose or Pose2Sim TOML", cameras, None, fisheye=tuple(fisheye))


def _read_opencv(content: bytes) -> Calibration:
    text = "\n".join(content.decode("utf-8-sig").strip().splitlines())
    storage = cv2.FileStorage(text + "\n", cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    nodes = {key.lower().replace("_", ""): storage.getNode(key) for key in storage.root().keys()}  # noqa: SIM118

    def value(*spellings: str) -> ArrayLike:
        node = next((nodes[key] for name in spellings if (key := name.replace("_", "")) in nodes), None)
        if node is None:
            raise KeyError(spellings[0])
        if node.isSeq():
            return [node.at(index).real() for index in range(node.size())]
        return node.mat() if node.isMap() else node.real()

    matrix = value("camera_matrix", "k", "intrinsic_matrix")
    distortion = value("distortion_coefficients", "dist_coeffs", "dist_coeff", "distortion", "d")
    size = value("image_size") if "imagesize" in nodes else (value("image_width"), value("image_height"))
    turns = ("rotation", "rvec", "r", "rotation_matrix", "rotation_vector")
    placed = any(name.replace("_", "") in nodes for name in turns)
    pose = (
        (value(*turns), value("translation", "tvec", "t", "translation_vector"))
        if placed
        else np.zeros((2, 3))
    )
    fisheye = ("camera",) if "fisheyemodel" in nodes and value("fisheye_model") else ()
    camera = _camera(np.array(size), matrix, distortion, pose[0], pose[1])
    return Calibration("OpenCV", {"camera": camera}, None, fisheye=fisheye, placed=placed)


def _read_xml(content: bytes) -> Calibration:
    root = ElementTree.fromstring(content)
    return _read_motive(root) if root.find(".//Cameras") is not None else _read_qualisys(root)


def _read_motive(root: ElementTree.Element) -> Calibration:
    cameras, colour = {}, []
    for element in root.iterfind(".//Cameras/Camera"):
        # Its sibling `Intrinsic` has the same attributes, for another distortion model.
        lens = "IntrinsicStandardCameraModel"
        fx, fy, cx, cy = _numbers(
            element, lens, "HorizontalFocalLength VerticalFocalLength LensCenterX LensCenterY"
        )
        if not fx:  # connected, but not calibrated
            continue
        to_world = _numbers(element, "Extrinsic", " ".join(f"OrientMatrix{i}" for i in range(9))).reshape(
            3, 3
        )
        rotation = Y_UP_Z_BACK @ to_world.T
        cameras[name := element.attrib["Serial"]] = _camera(
            _numbers(element, "Attributes", "ImagerPixelWidth ImagerPixelHeight"),
            [[fx, 0, cx], [0, fy, cy], [0, 0, 1]],
            _numbers(element, lens, "k1 k2 TangentialX TangentialY k3"),
            rotation,
            -rotation @ _numbers(element, "Extrinsic", "X Y Z") * 1000,
        )
        colour += [name] if element.find("ColorCamera") is not None else []
    return Calibration("Motive", cameras, "mm", tuple(colour))


def _read_qualisys(root: ElementTree.Element) -> Calibration:
    cameras, colour = {}, []
    for element in root.iterfind(".//cameras/camera"):
        fx, fy, cx, cy = (
            _numbers(element, "intrinsic", "focalLengthU focalLengthV centerPointU centerPointV") / 64
        )
        if not fx or element.get("active") == "0":
            continue
        left, top, right, bottom = _numbers(element, "fov_video", "left top right bottom")
        rotation = Y_UP_Z_BACK @ _numbers(
            element, "transform", "r11 r12 r13 r21 r22 r23 r31 r32 r33"
        ).reshape(3, 3)
        lens = (
            "radialDistortion1 radialDistortion2 tangentalDistortion1 tangentalDistortion2 radialDistortion3"
        )
        cameras[name := element.attrib["serial"]] = _camera(
            (right - left + 1, bottom - top + 1),
            [[fx, 0, cx - left], [0, fy, cy - top], [0, 0, 1]],
            _numbers(element, "intrinsic", lens),
            rotation,
            -rotation @ _numbers(element, "transform", "x y z"),
        )
        colour += [name] if "video" in element.get("model", "").lower() else []
    return Calibration("Qualisys", cameras, "mm", tuple(colour))


def _numbers(element: ElementTree.Element, child: str, attributes: str) -> np.ndarray:
    if (found := element.find(child)) is None:
        raise KeyError(child)
    return np.array([float(found.attrib[name].replace(",", ".")) for name in attributes.split()])


def _camera(
    size: ArrayLike, matrix: ArrayLike, distortion: ArrayLike, rotation: ArrayLike, translation: ArrayLike
) -> Camera:
    parts: list[np.ndarray] = [
        np.asarray(part, float).ravel() for part in (size, matrix, distortion, rotation, translation)
    ]
    (width, height), lens, bend, turn, shift = parts
    if not all(np.isfinite(part).all() for part in parts) or min(width, height, *lens[:5:4]) < 1:
        raise ValueError("a size or focal length is not a positive number")
    if len(bend) not in (4, 5, 8, 12, 14):
        raise ValueError(f"no lens model has {len(bend)} distortion coefficients")
    turn = cv2.Rodrigues(turn)[0] if len(turn) == 3 else turn.reshape(3, 3)
    if not np.allclose(turn @ turn.T, np.eye(3), atol=0.01) or np.linalg.det(turn) < 0:
        raise ValueError("a camera's rotation matrix is not a rotation")
    return Camera((int(width), int(height)), lens.reshape(3, 3), bend, turn, shift.reshape(3))
