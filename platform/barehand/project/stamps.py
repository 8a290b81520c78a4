"""A small file for each DVC stage that changes when its code or its parameters' values do.

DVC cannot follow imports into an installed package, nor see what a preset makes of `auto`. The stages
depend on these files instead.
"""

from typing import Any

from barehand.files import digest, write_json
from barehand.project.fingerprint import fingerprint
from barehand.project.layout import Project
from barehand.project.params import MODELS

# A stage's entry modules, and the sections of params.yaml that it reads.
STAGES: dict[str, tuple[list[str], list[str]]] = {
    "shapes": (["barehand.studio.simulate_shapes"], []),
    "simulate-takes": (["barehand.studio.simulate_takes"], ["seed", "studio"]),
    "simulate-stills": (["barehand.studio.simulate_stills"], ["seed", "stills"]),
    "ingest": (["barehand.datasets.ingest"], ["ingest"]),
    "validate": (["barehand.datasets.validate"], ["checks"]),
    "clean-takes": (["barehand.removal.takes"], ["removal"]),
    **{
        f"train-{name}": (
            ["barehand.training.train", f"barehand_models.{name.replace('-', '_')}.task"],
            ["seed", "training", name.replace("-", "_")],
        )
        for name in MODELS
    },
    "evaluate": (["barehand.evaluation.evaluate"], []),
    "register": (["barehand.registry.register"], ["promotion"]),
    "report": (["barehand.reports.report"], []),
}


def stamp(project: Project, stage: str) -> dict[str, Any]:
    modules, sections = STAGES[stage]
    content = {"code": fingerprint(*modules), **project.params.model_dump(mode="json", include=set(sections))}
    if stage == "simulate-takes":
        # The user's takes replace these, whatever the studio's settings.
        return {"skipped": True} if project.has_own_takes else content | {"midi": digest(project.midi_files)}
    if stage == "ingest" and project.has_own_takes and project.splits.exists():
        return content | {"splits": digest(project.splits)}
    return content


def write_stamps(project: Project) -> None:
    for stage in STAGES:
        write_json(project.stamps / f"{stage}.json", stamp(project, stage))
