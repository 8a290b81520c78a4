"""The stage that extracts the hand model from `anny`, so that rendering does not need it."""

from pathlib import Path

from barehand.project.layout import Project
from barehand.studio.shapes import extract_shapes


def simulate_shapes(project: Project | None = None) -> Path:
    project = project or Project()
    extract_shapes(project.hand_shapes)
    return project.hand_shapes
