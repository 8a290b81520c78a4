"""Where a project keeps things."""

from functools import cached_property
from os import PathLike
from pathlib import Path

from barehand.errors import InputError
from barehand.project.params import Params, load_params

REGISTERED = ("pianet", "five-lenet", "mrnet", "locator")


class Project:
    """A folder with a `params.yaml`. Reading one changes nothing in it."""

    def __init__(self, root: str | PathLike[str] | None = None) -> None:
        """With no folder given: the nearest project at or above the working folder."""
        here = Path(root or ".").resolve()
        candidates = [here] if root else [here, *here.parents]
        found = next((folder for folder in candidates if (folder / "params.yaml").is_file()), None)
        if found is None:
            remedy = "Run the command in a project's folder, or make one with `barehand init DIR`"
            raise InputError(here, "this is not a barehand project, as it has no params.yaml", remedy)
        self.root = found
        data = found / "data"
        self.raw, self.imported, self.splits = data / "raw", data / "imported", data / "splits.yaml"
        self.stamps, self.hand_shapes = data / "stamps", data / "hand-shapes.npz"
        self.simulated_takes, self.truth = data / "simulated/takes", data / "simulated/truth"
        self.stills = data / "simulated/stills"
        self.labels, self.cleaned = data / "samples/labels", data / "samples/cleaned"
        self.checks, self.models, self.reports = data / "checks", data / "models", data / "reports"
        self.state = found / ".barehand"  # logs, caches and checkpoints: safe to delete
        self.digests = self.state / "digests"

    @cached_property
    def has_own_takes(self) -> bool:
        """Anything but notes counts: exports that lack a `take.yaml` must not give way to simulated ones."""
        entries = self.raw.glob("[!.]*")
        return any(entry.suffix.lower() not in (".md", ".txt") and not _is_empty(entry) for entry in entries)

    @property
    def takes(self) -> Path:
        """The user's takes replace the simulated ones."""
        return self.raw if self.has_own_takes else self.simulated_takes

    @cached_property
    def params(self) -> Params:
        return load_params(self.root / "params.yaml", "standard" if self.has_own_takes else "demo")

    @property
    def midi_files(self) -> list[Path]:
        if self.params.studio.midi is None:
            return []
        place = self.root / Path(self.params.studio.midi).expanduser()
        inside = [place] if place.is_file() else sorted(place.rglob("*"))
        files = [file for file in inside if file.suffix.lower() in (".mid", ".midi") and file.name[0] != "."]
        if not files:
            raise InputError(place, "there is no MIDI file here", "Correct `studio.midi` in params.yaml")
        return files

    @property
    def imported_sets(self) -> list[Path]:
        return [folder for folder in sorted(self.imported.glob("[!.]*")) if folder.is_dir()]

    def tables(self, source: str) -> Path:
        """The sample tables behind a name under a model's `sources`."""
        return {"takes": self.cleaned, "renders": self.stills, "imported": self.imported}[source]


def _is_empty(entry: Path) -> bool:
    return entry.is_dir() and not any(entry.glob("[!.]*"))
