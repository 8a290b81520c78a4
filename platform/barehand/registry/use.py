"""What can be done with a model reference. The layers below know only folders."""

import shutil
from os import PathLike
from pathlib import Path

from barehand.errors import InputError
from barehand.files import atomic_folder
from barehand.inference.model_folder import read_card
from barehand.inference.predict import Predicted, predict_media
from barehand.inference.tracker import Tracker
from barehand.project.layout import Project
from barehand.registry.references import resolve

Place = str | PathLike[str]


def load_model(model: Place = "pianet", project: Project | None = None) -> Tracker:
    return Tracker(resolve(model, project))


def predict(
    source: Place,
    output: Place,
    model: Place = "pianet",
    overlay: bool = True,
    project: Project | None = None,
) -> Predicted:
    """Write `poses.csv`, `angles.csv` and overlays for an image, a folder or a video."""
    return predict_media(Path(source), Path(output), load_model(model, project), overlay)


def remove_markers(
    source: Place,
    output: Place,
    markers: Place | None = None,
    model: Place = "mrnet",
    project: Project | None = None,
) -> dict[Path, int]:
    """Clean an image, a folder, a video or a take. Markers that `markers` does not give are searched for."""
    from barehand.removal.media import clean_media  # brings in the solvers, which `predict` can do without

    return clean_media(
        Path(source), Path(output), resolve(model, project), Path(markers) if markers else None
    )


def export(model: Place, output: Place, project: Project | None = None) -> Path:
    """Copy a version to a folder, which then serves as a model reference in or out of a project."""
    target, folder = Path(output).absolute(), resolve(model, project)
    read_card(folder)
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise InputError(target, "something is already here", "Name a new or empty folder")
    with atomic_folder(target) as scratch:
        shutil.copytree(folder, scratch, dirs_exist_ok=True)
    return target
