"""Against a real MLflow store."""

import shutil

import numpy as np
import pytest

import barehand
from barehand.registry.references import resolve
from barehand.registry.versions import Registry
from support import command, stick_hand

LOAD = """
import mlflow, numpy
mlflow.set_tracking_uri("sqlite:///{root}/mlflow.db")
joints = mlflow.pyfunc.load_model("models:/pianet@champion").predict(numpy.load("image.npy")[None])
print("rows", len(joints), joints.side[0])
"""


def test_a_version_is_whole_and_the_same_model_is_one_version(project, trained, tmp_path):
    with pytest.raises(barehand.InputError, match="no version of it is registered"):
        resolve("pianet", project)
    shutil.copytree(trained, project.models)
    registry = Registry(project)
    assert (
        registry.add("pianet", trained / "locator") == registry.add("pianet", project.models / "locator") == 1
    )
    with pytest.raises(barehand.InputError, match=r"no champion.*pianet/1"):
        resolve("pianet", project)
    with pytest.raises(barehand.InputError, match="no version 2"):
        resolve("pianet/2", project)
    registry.client.set_registered_model_alias("pianet", "champion", "1")
    shutil.rmtree(project.models)
    project = barehand.Project(project.root.rename(tmp_path / "moved"))

    assert resolve("pianet", project) == resolve("PiaNet@champion", project) == resolve("pianet/1", project)
    exported = barehand.export("pianet", tmp_path / "exported", project)
    assert len(barehand.load_model(exported).predict(stick_hand(0)[0])) == 1
    with pytest.raises(barehand.InputError, match="already here"):
        barehand.export("pianet", exported, project)
    np.save(tmp_path / "image.npy", stick_hand(0)[0])
    assert "rows 21 right" in command("python", "-c", LOAD.format(root=project.root), cwd=tmp_path)
