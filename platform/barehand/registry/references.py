"""From `name`, `name@alias`, `name/version` or a folder, to a model folder."""

import re
from os import PathLike
from pathlib import Path

from barehand.errors import InputError
from barehand.project.layout import REGISTERED, Project

_REFERENCE = re.compile(r"(?P<name>[\w-]+)(@(?P<alias>[\w-]+)|/(?P<number>[0-9]+))?")


def known_name(name: str) -> str:
    if name not in REGISTERED:
        raise InputError(name, "there is no such model or folder", f"The models are {', '.join(REGISTERED)}")
    return name


def resolve(reference: str | PathLike[str], project: Project | None = None) -> Path:
    """A registry name wins over a folder of the same name: write `./pianet` for the folder."""
    parts = _REFERENCE.fullmatch(reference) if isinstance(reference, str) else None
    name = parts["name"].lower().replace("_", "-") if parts else None
    if parts is None or (name not in REGISTERED and Path(reference).is_dir()):
        return Path(reference)
    name, project = known_name(str(name)), project or Project()

    from barehand.registry.versions import CHAMPION, Registry  # MLflow takes seconds to import

    registry = Registry(project)
    numbers = [int(version.version) for version in registry.versions(name)]
    number = (
        int(parts["number"]) if parts["number"] else registry.aliases(name).get(parts["alias"] or CHAMPION)
    )
    if not numbers:
        remedy = "Run `dvc repro` or, after `dvc pull`, `barehand register`"
        raise InputError(name, "no version of it is registered", remedy)
    if number is None or number not in numbers:
        cause = f"it has no {parts['alias'] or (f'version {number}' if number is not None else CHAMPION)}"
        raise InputError(
            name, cause, f"See `barehand models`, or name the latest version, {name}/{numbers[-1]}"
        )
    return registry.folder(name, number)
