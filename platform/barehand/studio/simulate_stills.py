"""The stage that renders free hands and whole scenes straight into the sample table."""

from functools import partial
from pathlib import Path

from barehand.datasets.table import write_samples
from barehand.files import atomic_folder
from barehand.project.layout import Project
from barehand.runtime.processes import in_parallel
from barehand.studio.plan import StillsPlan, StudioSettings, plan_stills
from barehand.studio.stills import render_stills


def simulate_stills(project: Project | None = None) -> int:
    """Returns how many rows were written."""
    project = project or Project()
    sizes = project.params.stills
    settings = StudioSettings(
        seed=project.params.seed, stills=sizes.hands, **sizes.model_dump(exclude={"hands"})
    )
    with atomic_folder(project.stills) as folder:
        return sum(
            in_parallel(
                partial(_render, project.hand_shapes, folder), plan_stills(settings), "Rendering hands"
            )
        )


def _render(shapes: Path, folder: Path, plan: StillsPlan) -> int:
    return write_samples(folder / f"{plan.name}.parquet", render_stills(plan, shapes))
