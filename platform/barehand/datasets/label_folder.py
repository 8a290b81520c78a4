"""What ingest leaves: an index, and for each take a folder with its rows and its quality record."""

from typing import Any

from barehand.errors import InputError
from barehand.files import read_json
from barehand.project.layout import Project

INDEX, ROWS, QUALITY = "takes.json", "rows.parquet", "quality.json"


def read_index(project: Project) -> dict[str, Any]:
    """`takes`, their names, and `within_subject`."""
    if not (project.labels / INDEX).exists():
        raise InputError(project.labels, "the takes have not been ingested", "Run `dvc repro`")
    return read_json(project.labels / INDEX)
