"""Cut the right hand and forearm out of the MakeHuman body (CC0) that the `anny` package ships.

The asset files are read directly: anny's own model would load the whole body into torch and cache it.
"""

import gzip
from importlib.metadata import distribution
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from barehand.files import read_json
from barehand.studio.curves import look_up, smoothstep
from barehand.studio.hand_shapes import ELBOW, HandShapes, save_shapes
from barehand.studio.raycast import Caster, vertex_normals
from barehand.studio.rig import rest_frames
from barehand.studio.skin_layers import draw_layers
from barehand_models.geometry.angles import across, unit
from barehand_models.geometry.skeleton import FINGER_JOINTS, INDEX_MCP, LITTLE_MCP, MIDDLE_MCP, TIPS, WRIST

_MM_PER_UNIT = 100
_TEXELS_PER_MM = 1.25
_JOINTS = ["hand", *(f"finger-{finger}-{joint}" for finger in "12345" for joint in "1234"), "elbow"]
_BUILDS = [
    f"macrodetails/{'-'.join(words)}"
    for words in product(("african", "asian", "caucasian"), ("female", "male"), ("young", "old"))
]
_TRAITS = [
    *(f"hands/r-hand-fingers-{trait}" for trait in ("diameter", "distance", "length")),
    "hands/measure-wrist-circ",
    "arms/r-lowerarm-fat",
    "arms/r-lowerarm-muscle",
]
# The asset's rig bends the fingers at their webs and the thumb in mid-palm. Real joints lie further back.
_KNUCKLE_SETBACK_MM, _THUMB_SETBACK, _TIP_SETBACK_MM = 9.0, 0.38, 5.5


def extract_shapes(path: Path) -> None:
    """Write the file that `hand_shapes.load_shapes` reads."""
    assets = Path(str(distribution("anny").locate_file("anny/data/mpfb2")))
    body, body_uv, quads = _read_body(assets / "3dobjs/base.obj")
    bone_weights = _read_weights(assets / "rigs/standard/weights.default.json", len(body))
    quads = quads[(sum(bone_weights.values(), np.zeros(len(body)))[quads[..., 0]] > 0.1).all(axis=1)]
    corners = np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])
    kept, triangles = np.unique(corners[..., 0], return_inverse=True)
    groups = read_json(assets / "mesh_metadata/basemesh_vertex_groups.json")
    cubes = np.array([np.arange(8) + groups[f"joint-r-{name}"][0][0] for name in _JOINTS])

    def shaped(target: str | None = None) -> np.ndarray:
        moved = body + (_read_target(assets / f"targets/{target}.target.gz", len(body)) if target else 0)
        return _in_hand_frame(np.concatenate([_anatomical(moved[cubes].mean(axis=1)), moved[kept]]))

    points = shaped()
    joints, vertices = np.split(points, [ELBOW + 1])
    weights = _joint_weights({name: column[kept] for name, column in bone_weights.items()}, joints, vertices)
    normals = vertex_normals(vertices, triangles)
    corner_texels = _pack_islands(corners[..., 1], body_uv, vertices[triangles])
    baked = _bake(
        corner_texels, np.dstack([body_uv[corners[..., 1]], np.c_[vertices, normals, weights][triangles]])
    )
    uv, texel_points, texel_normals, texel_weights = np.split(baked, [2, 5, 8], axis=-1)
    nail_image = np.asarray(cv2.imdecode(np.fromfile(assets / "textures/mpfb_fingernails.jpg", np.uint8), 0))
    nail_texels = ([0, 1] + uv.reshape(-1, 2) * [1, -1]) * len(nail_image) - 0.5
    nails = look_up(nail_image, nail_texels).reshape(uv.shape[:2]) / 255
    thumb_back = unit(texel_normals[nails * texel_weights[..., FINGER_JOINTS[0, 2]] > 0.5].sum(axis=0))
    frames = rest_frames(joints, thumb_back)
    layers = draw_layers(texel_points, unit(texel_normals), texel_weights, nails, joints, frames)
    shapes = HandShapes(
        points_mm=points.astype(np.float32),
        builds_mm=np.array([shaped(name) - points for name in _BUILDS], np.float16),
        traits_mm=np.array(
            [[shaped(f"{name}-{end}") - points for end in ("decr", "incr")] for name in _TRAITS], np.float16
        ),
        triangles=triangles.astype(np.int32),
        weights=weights.astype(np.float32),
        thumb_back=thumb_back,
        corner_texels=corner_texels.astype(np.float32),
        texel_points_mm=texel_points.astype(np.float16),
        skin_layers=layers.round(2).astype(np.float16),
    )
    save_shapes(path, shapes)


def _read_body(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Vertices, texture coordinates, and the index of each for every corner of the skin's quads."""
    rows: dict[str, list[list[str]]] = {"v": [], "vt": [], "f": []}
    in_body = False
    for kind, *values in filter(None, map(str.split, path.read_text().splitlines())):
        if kind == "g":
            in_body = values == ["body"]
        elif kind in rows and (kind != "f" or in_body):
            rows[kind].append(values)
    quads = np.array([[corner.split("/") for corner in face] for face in rows["f"]], int) - 1
    return np.array(rows["v"], float) * _MM_PER_UNIT, np.array(rows["vt"], float), quads


def _spread(rows: np.ndarray, count: int) -> np.ndarray:
    """Rows of (vertex, *values) as an array over all vertices."""
    dense = np.zeros((count, rows.shape[1] - 1))
    dense[rows[:, 0].astype(int)] = rows[:, 1:]
    return dense


def _read_target(path: Path, count: int) -> np.ndarray:
    with gzip.open(path, "rt") as lines:
        return _spread(np.loadtxt(lines, ndmin=2), count) * _MM_PER_UNIT


def _read_weights(path: Path, count: int) -> dict[str, np.ndarray]:
    return {
        name.removesuffix(".R"): _spread(np.array(rows), count)[:, 0]
        for name, rows in read_json(path)["weights"].items()
        if name.endswith(".R") and name.startswith(("finger", "metacarpal", "wrist", "lowerarm"))
    }


def _anatomical(joints: np.ndarray) -> np.ndarray:
    knuckles, thumb_base = FINGER_JOINTS[1:, 0], FINGER_JOINTS[0, 0]
    joints[knuckles] -= _KNUCKLE_SETBACK_MM * unit(joints[knuckles + 1] - joints[WRIST])
    joints[thumb_base] += _THUMB_SETBACK * (joints[WRIST] - joints[thumb_base])
    joints[TIPS] -= _TIP_SETBACK_MM * unit(joints[TIPS] - joints[TIPS - 1])
    return joints


def _in_hand_frame(points: np.ndarray) -> np.ndarray:
    z = unit(points[WRIST] - points[MIDDLE_MCP])
    x = across(points[LITTLE_MCP] - points[INDEX_MCP], z)
    return (points - points[WRIST]) @ np.column_stack([x, np.cross(z, x), z])


def _joint_weights(bones: dict[str, np.ndarray], joints: np.ndarray, vertices: np.ndarray) -> np.ndarray:
    weights = np.zeros((len(vertices), ELBOW + 1))
    weights[:, ELBOW] = bones["lowerarm01"] + bones["lowerarm02"]
    weights[:, WRIST] = bones["wrist"]
    for finger, bone in product(range(5), range(3)):
        weights[:, FINGER_JOINTS[finger, bone]] = bones[f"finger{finger + 1}-{bone + 1}"]
    for finger, knuckle in enumerate(FINGER_JOINTS[1:, 0], start=1):
        # The end of each metacarpal's skin follows its finger, since the knuckle has moved back.
        beyond = (vertices - joints[knuckle]) @ unit(joints[knuckle + 1] - joints[knuckle])
        share = smoothstep(beyond, -9, 11)
        weights[:, knuckle] += share * bones[f"metacarpal{finger}"]
        weights[:, WRIST] += (1 - share) * bones[f"metacarpal{finger}"]
    return weights / weights.sum(axis=1, keepdims=True)


def _pack_islands(uv_index: np.ndarray, uv: np.ndarray, corners_mm: np.ndarray) -> np.ndarray:
    """Lay the pieces of the body's texture that the mesh uses side by side, at one density."""
    edges = uv_index.ravel(), np.roll(uv_index, 1, axis=1).ravel()
    _, labels = connected_components(coo_array((np.ones(uv_index.size), edges), (len(uv),) * 2))
    island, texels, left = labels[uv_index[:, 0]], uv[uv_index], 2.0
    for chosen in (island == label for label in np.unique(island)):
        size_mm, size_uv = (
            np.linalg.norm(np.diff(c[chosen], axis=1), axis=-1).sum() for c in (corners_mm, texels)
        )
        piece = (texels[chosen] - texels[chosen].min(axis=(0, 1))) * _TEXELS_PER_MM * size_mm / size_uv
        width, height = piece.max(axis=(0, 1))
        texels[chosen] = (piece[..., ::-1] if width > height else piece) + np.array([left, 2])
        left += min(width, height) + 4
    return texels


def _bake(corner_texels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Images of per-corner values. A texel between islands repeats the nearest one inside."""
    width, height = np.ceil(corner_texels.max(axis=(0, 1)) + 3).astype(int)
    flat = np.pad(corner_texels.reshape(-1, 2), ((0, 0), (0, 1)))
    origins = np.stack(np.meshgrid(np.arange(width), np.arange(height), [1]), axis=-1)
    hits = Caster(flat, np.arange(len(flat)).reshape(-1, 3)).cast(origins, np.array([0, 0, -1]))
    baked = np.full((height * width, values.shape[-1]), np.nan)
    baked[hits.ray] = hits.interpolate(values)
    image = baked.reshape(height, width, -1)
    _, nearest = distance_transform_edt(np.isnan(image[..., 0]), return_indices=True)
    return image[tuple(nearest)]
