"""The train stage: one model, from the project's tables to its folder, as one MLflow run."""

import shutil
import time
from typing import Any

import pandas as pd
import timm
import torch
from mlflow import MlflowClient
from mlflow.entities import Metric, Param

from barehand.datasets.table import SampleTable
from barehand.errors import InputError
from barehand.files import atomic_folder, digest, write_json
from barehand.inference.model_folder import HISTORY, SKIPPED, WEIGHTS
from barehand.progress import progress_bar
from barehand.project.layout import Project
from barehand.project.params import MODELS
from barehand.project.stamps import stamp
from barehand.runtime.cluster import ray_session
from barehand.runtime.tracking import connect, tracked_run
from barehand.training.data import Mix
from barehand.training.export import load_task, save_model
from barehand.training.workers import Job, run_job
from barehand_models.encoder import PretrainedWeightsError
from barehand_models.loop import DivergedError, Schedule
from barehand_models.task import Task, build_task


def train(name: str, project: Project | None = None) -> dict[str, float] | None:
    """Train a model into `data/models/<name>`, resuming if the same run was cut short.

    Returns its best checkpoint's figures, or None if the project has no data of its kind.
    """
    project = project or Project()
    if name not in MODELS:
        raise InputError(name, "there is no such model", f"Choose from {', '.join(MODELS)}")
    params, section = project.params, project.params.model(name)
    if section.batch_size % params.training.workers:
        cause = (
            f"{name}'s batch of {section.batch_size} cannot be shared by {params.training.workers} workers"
        )
        raise InputError("params.yaml", cause, "Make `batch_size` a multiple of `training.workers`")
    card: dict[str, Any] = {
        "name": name,
        "family": name.replace("-", "_"),
        "settings": section.task_settings(),
    }
    if "backbone" in card["settings"]:
        card["settings"]["pretrained"] = params.training.pretrained
    piasim = project.models / "piasim"
    teachers = [piasim] if card["settings"].get("keystroke_weight") and (piasim / WEIGHTS).exists() else []
    torch.manual_seed(params.seed)
    task = _build(card, **{folder.name: load_task(folder) for folder in teachers})

    mix = Mix.of(project, section.sources)
    tables = mix.tables(task, "train", pixels=False)
    card["rows"] = {source: len(task.usable(rows)) for source, rows in tables.items()}
    if not any(card["rows"].values()):
        _skip(project, name, has_tables=bool(tables))
        return None
    task.prepare(list(tables.values()))
    card["params"] = stamp(project, f"train-{name}")
    card["data"] = {source: digest(mix.files[source]) for source in tables}
    card["trained_takes"] = _last_frames(tables["takes"]) if "takes" in tables else {}

    schedule = Schedule(
        section.steps, section.batch_size, section.learning_rate, section.weight_decay, seed=params.seed
    )
    inputs = digest(card, [folder / WEIGHTS for folder in teachers])
    job = Job(task, mix, schedule, params.training, project.state / "checkpoints" / f"{name}-{inputs}")
    client, experiment = connect(project)
    with tracked_run(client, experiment, name) as run_id:
        logged = pd.json_normalize({"preset": params.preset, **card["params"], "data": card["data"]}).iloc[0]
        client.log_batch(run_id, params=[Param(str(key), str(value)) for key, value in logged.items()])
        state = _fit(project, job, name, client, run_id)
        task.network.load_state_dict(state["best_weights"])
        with atomic_folder(project.models / name) as folder:
            save_model(task, folder, card | {"run_id": run_id})
            write_json(folder / HISTORY, {"error_name": task.error_name, "checkpoints": state["history"]})
    shutil.rmtree(job.folder)
    return min(reversed(state["history"]), key=lambda row: row.get("val_error", 0))


def _last_frames(rows: SampleTable) -> dict[str, int]:
    return pd.Series(rows.column("frame")).groupby(rows.column("take")).max().to_dict()


def _build(card: dict[str, Any], **teachers: Task) -> Task:
    backbone = card["settings"].get("backbone")
    if backbone and not timm.is_model(backbone):
        raise InputError(
            "params.yaml", f"timm has no backbone `{backbone}`", f"Correct {card['family']}.backbone"
        )
    try:
        return build_task(card["family"], **card["settings"], **teachers)
    except PretrainedWeightsError as error:
        cause = "its pretrained weights could not be fetched from huggingface.co"
        remedy = "To train without them, set `training.pretrained: false` in params.yaml"
        raise InputError(backbone, cause, remedy) from error


def _skip(project: Project, name: str, has_tables: bool) -> None:
    if not has_tables:
        remedy = "Run the stages before it with `dvc repro`, and check the model's `sources` in params.yaml"
        raise InputError(name, "none of its sources has training rows", remedy)
    with atomic_folder(project.models / name) as folder:
        write_json(folder / SKIPPED, {"reason": "no training row has the labels that it needs"})


def _fit(project: Project, job: Job, name: str, client: MlflowClient, run_id: str) -> dict[str, Any]:
    with (
        ray_session(project.state) as resources,
        progress_bar(f"Training {name}", job.schedule.steps) as move_to,
    ):

        def on_update(step: int, row: dict[str, float] | None) -> None:
            move_to(step)
            if row:
                now = int(time.time() * 1000)
                metrics = [Metric(key, value, now, step) for key, value in row.items() if key != "step"]
                client.log_batch(run_id, metrics=metrics)

        try:
            return run_job(job, resources, on_update)
        except DivergedError as error:
            raise InputError(name, str(error), "Lower its `learning_rate` in params.yaml") from error
