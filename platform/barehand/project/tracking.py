"""Putting the user's takes and imported sets under DVC."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from barehand.errors import InputError
from barehand.project.layout import Project


def run_dvc(root: Path, *arguments: str) -> None:
    done = subprocess.run([sys.executable, "-m", "dvc", *arguments], cwd=root, capture_output=True, text=True)
    if done.returncode:
        cause = f"`dvc {arguments[0]}` failed: {done.stderr.strip()}"
        raise InputError(root, cause, "Mend what it names and try again")


def track_inputs(project: Project, takes: list[Path]) -> list[Path]:
    """Give each new take and set a `.dvc` file of its own: with one for all, DVC would delete newer ones."""
    for folder in (project.raw, project.imported):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".keep").touch()  # DVC warns of an empty folder at every stage
    around_takes = {parent for take in takes for parent in take.parents} - set(takes)
    inputs = [*_units(project.raw, around_takes), *_entries(project.imported)]
    new = [path for path in inputs if not _pointer(path).exists()]
    if new and (project.root / ".dvc").is_dir():
        run_dvc(project.root, "add", "--no-relink", *(str(path.relative_to(project.root)) for path in new))
    return new


def _pointer(path: Path) -> Path:
    return path.with_name(path.name + ".dvc")


def _entries(folder: Path) -> list[Path]:
    return [entry for entry in sorted(folder.iterdir()) if entry.name[0] != "." and entry.suffix != ".dvc"]


def _units(folder: Path, around_takes: set[Path]) -> Iterator[Path]:
    """Take folders whole, and what lies between them (shared calibrations, say) one entry at a time."""
    for entry in _entries(folder):
        if not _pointer(entry).exists() and (entry in around_takes or any(entry.rglob("*.dvc"))):
            yield from _units(entry, around_takes)
        elif entry.is_file() or any(entry.iterdir()):
            yield entry
