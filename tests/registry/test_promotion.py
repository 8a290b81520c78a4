"""Promotion against a real MLflow store, with a lab's takes."""

import shutil
from dataclasses import replace

import pytest
import torch

import barehand
from barehand.datasets.table import SampleTable, write_samples
from barehand.files import read_json, write_json
from barehand.registry.references import resolve
from barehand.training.export import load_task, save_model
from support import TINY


@pytest.fixture
def lab(project, trained, rows):
    """A project with a take of its own, its tables and four trained models."""
    (project.raw / "a.c3d").touch()
    for split in ("train", "val"):
        samples = [replace(row, split=split, take=split) for view in rows.values() for row in view]
        if split == "train":  # the stick hands hardly move, so their own mean pose could not be beaten
            samples = [replace(row, joints_mm=2 * row.joints_mm) for row in samples if row.view == "hand"]
        for folder in (project.labels, project.cleaned, project.stills):
            write_samples(folder / f"{split}.parquet", samples)
    write_json(project.labels / "takes.json", {"takes": [], "within_subject": True})
    shutil.copytree(trained, project.models)
    return barehand.Project(project.root)


def retrain(project, name, noise, **card):
    folder = project.models / name
    task = load_task(folder)
    torch.manual_seed(0)
    for parameter in task.parameters():
        parameter.data += noise * torch.randn_like(parameter)
    save_model(task, folder, read_json(folder / "model.json") | {"settings": TINY[name]} | card)


def test_a_pose_model_follows_the_champion_locator_and_no_other(lab, trained):
    good = (trained / "locator/model.onnx").read_bytes()
    retrain(lab, "locator", noise=1)
    assert barehand.register(lab)["locator"]["champion"] is None

    shutil.copytree(trained / "locator", lab.models / "locator", dirs_exist_ok=True)
    assert "with the best locator" in barehand.register(lab)["pianet"]["reason"]
    assert (resolve("pianet", lab) / "locator/model.onnx").read_bytes() == good

    retrain(lab, "locator", noise=0.5)
    outcomes = barehand.register(lab)
    assert outcomes["locator"]["champion"] == 2 and outcomes["pianet"]["version"] == 2


def test_a_worse_model_is_refused_unless_the_champion_saw_the_validation_frames(lab):
    retrain(lab, "pianet", noise=0, trained_takes={"later": 99})
    first = barehand.register(lab)["pianet"]
    retrain(lab, "pianet", noise=0.05, trained_takes={})
    second = barehand.register(lab)["pianet"]
    assert second["champion"] == first["champion"] == 1 and "against the champion's" in second["reason"]

    moved = [replace(row, take="later") for row in SampleTable.read(lab.labels / "val.parquet")]
    write_samples(lab.labels / "val.parquet", moved)
    assert "trivial baseline" in barehand.promote("pianet", lab).reason
