"""Model folders into the MLflow registry and out again."""

import shutil
import subprocess
import tempfile
import warnings
from importlib.metadata import version as installed_version
from pathlib import Path

import mlflow
import numpy as np
from mlflow.entities.model_registry import ModelVersion
from mlflow.models import ModelSignature
from mlflow.types import Schema, TensorSpec

import barehand
import barehand_models
from barehand.files import atomic_folder, digest
from barehand.inference.model_folder import LOCATOR, NETWORK, read_card
from barehand.project.layout import Project
from barehand.runtime.tracking import connect, tracked_run

CHAMPION, CHALLENGER = "champion", "challenger"
_NEEDED_TO_RUN = "mlflow", "numpy", "pandas", "onnxruntime", "opencv-python-headless", "jaxtyping"


class Registry:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.client, self._experiment = connect(project)

    def versions(self, name: str) -> list[ModelVersion]:
        """Oldest first."""
        found = mlflow.search_model_versions(filter_string=f"name = '{name}'")
        return sorted(found, key=lambda version: int(version.version))

    def aliases(self, name: str) -> dict[str, int]:
        models = self.client.search_registered_models(f"name = '{name}'")
        return {alias: int(number) for model in models for alias, number in model.aliases.items()}

    def add(self, name: str, locator: Path) -> int:
        """Register `data/models/<name>`, with the locator if it needs one. Same content, same version."""
        card = read_card(self.project.models / name)
        parts = {".": self.project.models / name}
        if card["facts"]["kind"] == "pose":
            parts[LOCATOR] = locator
        content = digest({place: folder / NETWORK for place, folder in parts.items()})
        for version in self.versions(name):
            if version.tags.get("content") == content:
                return int(version.version)

        tags = {
            "content": content,
            "training_run": card["run_id"],
            "code": card["params"]["code"],
            "git_commit": self._commit(),
        }
        tags |= {f"data.{source}": hashed for source, hashed in card["data"].items()}
        with (
            tempfile.TemporaryDirectory() as scratch,
            tracked_run(self.client, self._experiment, f"register {name}") as run,
        ):
            for place, folder in parts.items():
                shutil.copytree(folder, Path(scratch, "model", place))
            self._save_pyfunc(Path(scratch, "model"), Path(scratch, "pyfunc"))
            self.client.log_artifacts(run, str(Path(scratch, "pyfunc")), "model")
            if not self.client.search_registered_models(f"name = '{name}'"):
                self.client.create_registered_model(name)
            source = f"{self.client.get_run(run).info.artifact_uri}/model"
            return int(self.client.create_model_version(name, source, run, tags).version)

    def folder(self, name: str, number: int) -> Path:
        """A version as a model folder, fetched once."""
        version = self.client.get_model_version(name, str(number))
        folder = self.project.state / "models" / f"{name}-{digest(version.source)}"
        if not folder.exists():
            with atomic_folder(folder) as scratch, tempfile.TemporaryDirectory() as downloads:
                fetched = mlflow.artifacts.download_artifacts(
                    f"{version.source}/artifacts/model", dst_path=downloads
                )
                shutil.copytree(fetched, scratch, dirs_exist_ok=True)
        return folder

    @staticmethod
    def _save_pyfunc(model: Path, target: Path) -> None:
        # MLflow asks for an example, from which to infer the signature that is given here.
        warnings.filterwarnings("ignore", "(?s).*input example")
        mlflow.pyfunc.save_model(
            str(target),
            python_model=str(Path(__file__).with_name("pyfunc_model.py")),
            artifacts={"model": str(model)},
            code_paths=[package.__path__[0] for package in (barehand, barehand_models)],
            signature=ModelSignature(Schema([TensorSpec(np.dtype(np.uint8), (-1, -1, -1, 3))])),
            pip_requirements=[f"{package}=={installed_version(package)}" for package in _NEEDED_TO_RUN],
        )

    def _commit(self) -> str:
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        return (
            subprocess.run(describe, cwd=self.project.root, capture_output=True, text=True).stdout.strip()
            or "none"
        )
