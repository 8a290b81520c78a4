"""One set of labelled images, in any known layout, into `data/imported/<name>`."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from barehand.capture.video import read_image
from barehand.datasets.importers import rhd, yolo
from barehand.datasets.importers.labelled_image import LabelledImage
from barehand.datasets.rows import MIN_JOINTS, hand_row, scene_row
from barehand.datasets.table import SampleTable, write_samples
from barehand.errors import InputError
from barehand.files import atomic_folder
from barehand.progress import progress
from barehand.project.layout import Project
from barehand.project.params import Ingest
from barehand_models.sample import SPLITS, Sample, Split

FORMATS = {"yolo": yolo.read_set, "rhd": rhd.read_set}
VALIDATION_SHARE = 0.08
IMAGES_AT_ONCE = 256


@dataclass(frozen=True)
class Imported:
    folder: Path
    hands: dict[Split, int]
    notes: list[str]


def import_set(
    layout: str, source: str | PathLike[str], name: str | None = None, project: Project | None = None
) -> Imported:
    """The next `dvc repro` versions the set, trains on its training rows and reports on its test rows."""
    project, root = project or Project(), Path(source).resolve()
    read_set = FORMATS.get(layout.lower().removesuffix("-pose").removesuffix("_pose"))
    if read_set is None:
        raise InputError(layout, "there is no such format", f"Choose from {', '.join(FORMATS)}")
    if not root.is_dir():
        raise InputError(root, "there is no such folder", "Name the unpacked set's folder")
    name = name or root.name
    if not re.fullmatch(r"[^./\\][^/\\]*", name) or name.endswith(".dvc") or name in ("takes", "renders"):
        raise InputError(name, "this cannot be a set's name", "Give another with --name")
    target = project.imported / name
    if target.exists():
        raise InputError(
            target, "a set of this name is already imported", "Give another --name, or delete it first"
        )

    found = read_set(root)
    images, counts = _with_validation(found.images), {}
    with atomic_folder(target) as folder:
        for split in SPLITS:
            if chosen := [image for image in images if image.split == split]:
                group = f"{name}/{split}"  # these sets do not say whose hand is whose
                columns = {"source": name, "simulated": found.simulated, "subject": group, "take": group}
                write_samples(folder / f"{split}.parquet", _rows(chosen, project.params.ingest, columns))
                counts[split] = len(SampleTable.read(folder, view="hand", split=split, pixels=False))
        if not any(counts.values()):
            raise InputError(root, "no image has a labelled hand", "Check that images and labels share names")
        with_hands = SampleTable.read(folder, view="hand", pixels=False)
    empty = len(images) - len(set(zip(with_hands.column("split"), with_hands.column("frame"), strict=True)))
    notes = [f"{empty} images have no hand, or under {MIN_JOINTS} of its joints, in view"] if empty else []
    return Imported(target, counts, found.notes + notes)


def _with_validation(images: list[LabelledImage]) -> list[LabelledImage]:
    """Cut from the end of the training images, in one piece, as neighbours often show the same hand."""
    if any(image.split == "val" for image in images):
        return images
    training = [image for image in images if image.split == "train"]
    held = {image.path for image in training[len(training) - int(len(training) * VALIDATION_SHARE) :]}
    return [replace(image, split="val") if image.path in held else image for image in images]


def _rows(images: list[LabelledImage], settings: Ingest, columns: dict[str, Any]) -> Iterator[Sample]:
    def rows_of(frame: int) -> list[Sample]:
        image = read_image(images[frame].path)
        size = image.shape[1], image.shape[0]
        labels = images[frame].labels(*size)
        shared = columns | {"split": images[frame].split, "frame": frame, "frame_size": np.array(size)}
        seen = [index for index, hand in enumerate(labels.hands) if hand.in_view(size)]
        rows = [
            hand_row(labels.hands[index], settings.crop_px, intrinsics=labels.intrinsics, **shared).cut_from(
                image, labels.masks[index] if labels.masks else None
            )
            for index in seen
            if labels.scored is None or index in labels.scored
        ]
        scene = scene_row([labels.hands[index] for index in seen], size, settings.scene_px, **shared)
        return [*rows, scene.cut_from(image)]

    with ThreadPoolExecutor() as pool:
        for start in progress(range(0, len(images), IMAGES_AT_ONCE), f"Importing {columns['take']}"):
            for rows in pool.map(rows_of, range(len(images))[start : start + IMAGES_AT_ONCE]):
                yield from rows
