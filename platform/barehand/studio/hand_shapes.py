"""The extracted hand: a right hand and forearm, the ways in which it varies, and maps of its skin.

The hand's frame has its origin at the wrist, x towards the little finger, y out of the back of the hand and z
towards the elbow. A right hand at the keyboard is therefore upright in the piano frame.
"""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from jaxtyping import Float, Int

from barehand.errors import InputError
from barehand.files import atomic_file

FORMAT_VERSION = 1
ELBOW = 21  # follows the 21 joints. Bone j starts at joint j; bone ELBOW is the forearm
SKIN_LAYERS = ("palm", "knuckle", "crease", "tendon", "nail", "nail_edge", "fingertip", "ring")


@dataclass(frozen=True)
class HandShapes:
    points_mm: Float[np.ndarray, "points 3"]  # the 22 joints, then the vertices
    builds_mm: Float[np.ndarray, "builds points 3"]  # offsets to whole body types, to be mixed
    traits_mm: Float[np.ndarray, "traits 2 points 3"]  # offsets to less and to more of one trait
    triangles: Int[np.ndarray, "triangles 3"]
    weights: Float[np.ndarray, "vertices 22"]
    thumb_back: Float[np.ndarray, " 3"]  # the way that the thumbnail faces
    corner_texels: Float[np.ndarray, "triangles 3 2"]
    texel_points_mm: Float[np.ndarray, "height width 3"]
    skin_layers: Float[np.ndarray, "layers height width"]  # in the order of SKIN_LAYERS


def save_shapes(path: Path, shapes: HandShapes) -> None:
    with atomic_file(path) as scratch:
        np.savez_compressed(scratch, version=FORMAT_VERSION, **vars(shapes))


@lru_cache(maxsize=1)
def load_shapes(path: Path) -> HandShapes:
    remedy = "Delete it and run `dvc repro` to extract it again"
    try:
        with np.load(path) as stored:
            arrays = dict(stored)
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise InputError(path, "the hand shapes cannot be read", remedy) from error
    if arrays.pop("version", None) != FORMAT_VERSION:
        raise InputError(path, "these are not hand shapes of this version of barehand", remedy)
    widened = {name: array.astype(np.float32) for name, array in arrays.items() if array.dtype.kind == "f"}
    return HandShapes(**arrays | widened)
