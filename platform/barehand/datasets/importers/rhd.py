"""The Rendered Handpose Dataset, from its `.mat` labels: its `.pickle` could run code."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from barehand.capture.video import list_images, read_image
from barehand.datasets.importers.labelled_image import ImageSet, LabelledImage, Labels
from barehand.datasets.rows import Hand
from barehand.errors import InputError
from barehand_models.geometry.skeleton import FINGER_JOINTS, JOINT_COUNT, SIDES
from barehand_models.sample import Split

_SPLITS: dict[str, Split] = {"training": "train", "evaluation": "test"}
_ORDER = np.array([0, *FINGER_JOINTS[:, ::-1].ravel()])  # RHD goes from tip to base
_MASK_VALUES = (2, 17), (18, 33)


def read_set(root: Path) -> ImageSet:
    images, notes = [], []
    for name, split in _SPLITS.items():
        folder = root if root.name == name else root / name
        file = folder / f"anno_{name}.mat"
        if not file.is_file() or not (folder / "color").is_dir():
            notes.append(f"{name}/color or {name}/{file.name} is not there")
            continue
        paths = {
            f"frame{int(path.stem)}": path for path in list_images(folder / "color") if path.stem.isdecimal()
        }
        try:
            frames = scipy.io.loadmat(file, variable_names=list(paths), simplify_cells=True)
            total = len(scipy.io.whosmat(file))
        except Exception as error:  # scipy raises whatever the damage leads to
            raise InputError(file, "this is not a whole MATLAB file", "Unpack the set again") from error
        found = [(path, frames[key]) for key, path in paths.items() if key in frames]
        images += [
            LabelledImage(p, split, partial(_labels, frame, folder / "mask" / p.name)) for p, frame in found
        ]
        if len(found) < total:
            notes.append(f"{total - len(found)} of the {total} {name} images are not there")
    if not images:
        raise InputError(
            root, f"this is not RHD: {'; '.join(notes)}", "Name the folder that holds `evaluation`"
        )
    return ImageSet(images, True, notes)


def _labels(frame: dict[str, Any], mask_file: Path, width: int, height: int) -> Labels:
    joints_mm = 1000 * frame["xyz"].reshape(2, JOINT_COUNT, 3)[:, _ORDER].astype(float)
    points = frame["uv_vis"].reshape(2, JOINT_COUNT, 3)[:, _ORDER].astype(float)
    hands = [Hand(points[i, :, :2], side, joints_mm[i]) for i, side in enumerate(SIDES)]
    masks, seen = None, list(points[..., 2].sum(axis=1))
    if mask_file.exists():
        parts = read_image(mask_file)[..., 0]
        masks = [255 * ((parts >= low) & (parts <= high)).astype(np.uint8) for low, high in _MASK_VALUES]
        seen = [mask.sum() for mask in masks]
    # The usual protocol scores the hand with more pixels.
    return Labels(hands, frame["K"][[0, 1, 0, 1], [0, 1, 2, 2]], masks, [int(seen[1] > seen[0])])
