"""A small file for each DVC stage that changes when its code or its parameters' values do.

DVC cannot follow imports into an installed package, nor see what a preset makes of `auto`. The stages
depend on these files instead.
"""

from pathlib import Path
from typing import Any

from barehand.files import digest, remembered_digest, write_json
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
    "register": (["barehand.registry.register", "barehand.registry.pyfunc_model"], ["promotion"]),
    "report": (["barehand.reports.report"], []),
}


def stamp(project: Project, stage: str) -> dict[str, Any]:
    modules, sections = STAGES[stage]
    content = {"code": fingerprint(*modules), **project.params.model_dump(mode="json", include=set(sections))}
    if stage == "simulate-takes":
        # The user's takes replace these, whatever the studio's settings.
        return {"skipped": True} if project.has_own_takes else content | {"midi": digest(project.midi_files)}
    if stage.startswith("train-") and project.params.model(stage.removeprefix("train-")).sources.imported:
        # Not the whole folder: a set that is only tested on retrains nothing.
        tables = [file for file in sorted(project.imported.glob("[!.]*/*.parquet")) if file.stem != "test"]
        return content | {"imported": digest([remembered_digest(file, project.digests) for file in tables])}
    if stage == "ingest" and project.has_own_takes and project.splits.exists():
        return content | {"splits": digest(project.splits)}
    return content


def write_stamps(project: Project, outside_files: list[Path]) -> None:
    """`outside_files` are those that takes name beyond `data/raw`, where DVC does not look."""
    outside = [remembered_digest(file, project.digests) for file in outside_files]
    for stage in STAGES:
        watched = {"outside": digest(outside)} if outside and stage in ("ingest", "clean-takes") else {}
        write_json(project.stamps / f"{stage}.json", stamp(project, stage) | watched)
