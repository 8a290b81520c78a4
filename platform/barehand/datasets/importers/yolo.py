"""YOLO pose: `images/<split>/x.jpg` with `labels/<split>/x.txt`, or with the split's folder outermost."""

from functools import partial
from pathlib import Path

import numpy as np

from barehand.capture.video import list_images
from barehand.datasets.importers.labelled_image import ImageSet, LabelledImage, Labels
from barehand.datasets.rows import Hand
from barehand.errors import InputError
from barehand_models.geometry.skeleton import JOINT_COUNT
from barehand_models.sample import Split

_SPLITS: dict[str, Split] = {
    "train": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
}
_BOX_VALUES = 5  # the class and the box come first


def read_set(root: Path) -> ImageSet:
    folders = []
    for folder in sorted(path for path in root.glob("*/*") if path.is_dir()):
        outer, inner = folder.parent.name.lower(), folder.name.lower()
        if outer == "images" and inner in _SPLITS:
            folders.append((folder, _child(_child(root, "labels"), inner), _SPLITS[inner]))
        elif inner == "images" and outer in _SPLITS:
            folders.append((folder, _child(folder.parent, "labels"), _SPLITS[outer]))
    if not folders:
        remedy = "Name the folder that holds images/train and labels/train"
        raise InputError(root, "this is not a YOLO pose set", remedy)

    # Without a test folder, `val` is what the set's authors hold out, so it is only ever reported.
    has_test = any(split == "test" for _, _, split in folders)
    images, unlabelled = [], 0
    for image_folder, label_folder, split in folders:
        label_files = {file.stem: file for file in label_folder.glob("*.[tT][xX][tT]")}
        for path in list_images(image_folder):
            if file := label_files.get(path.stem):
                images.append(
                    LabelledImage(
                        path, split if has_test or split == "train" else "test", partial(_read, file)
                    )
                )
            else:
                unlabelled += 1
    return ImageSet(images, False, [f"{unlabelled} images have no label file"] if unlabelled else [])


def _child(folder: Path, name: str) -> Path:
    return next((child for child in folder.glob("*") if child.name.lower() == name), folder / name)


def _read(path: Path, width: int, height: int) -> Labels:
    hands = []
    for number, line in enumerate(path.read_text("utf-8-sig", errors="replace").splitlines(), 1):
        if not line.strip():
            continue
        remedy = "A hand is a class, a box and 21 times x y or x y visible, divided by the image's size"
        try:
            values = np.array(line.split(), float)[_BOX_VALUES:]
        except ValueError as error:
            raise InputError(path, f"line {number} is not numbers between spaces", remedy) from error
        if len(values) not in (2 * JOINT_COUNT, 3 * JOINT_COUNT):
            raise InputError(path, f"line {number} has {len(line.split())} values", remedy)
        points = values.reshape(JOINT_COUNT, -1)
        labelled = points[:, 2] > 0 if points.shape[1] == 3 else points.max(axis=1) > 0
        if labelled.any() and np.median(np.abs(points[labelled, :2])) > 2:
            raise InputError(path, f"line {number} seems to be in pixels", remedy)
        hands.append(Hand(np.where(labelled[:, None], points[:, :2] * [width, height] - 0.5, np.nan)))
    return Labels(hands)
