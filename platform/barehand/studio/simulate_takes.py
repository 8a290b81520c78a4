"""The stage that records the studio's piano takes."""

from functools import partial

from barehand.datasets.splits import Splits, write_splits
from barehand.files import atomic_folder, write_json
from barehand.project.layout import Project
from barehand.runtime.processes import in_parallel
from barehand.studio.plan import StudioSettings, plan_takes, subject_splits
from barehand.studio.takes import record_take


def simulate_takes(project: Project | None = None) -> int:
    """Returns how many takes were recorded: none if the user has takes, which replace these."""
    project = project or Project()
    settings = StudioSettings(seed=project.params.seed, **project.params.studio.model_dump(exclude={"midi"}))
    with atomic_folder(project.simulated_takes) as takes, atomic_folder(project.truth) as truth:
        if project.has_own_takes:
            for folder in (takes, truth):
                write_json(folder / "skipped.json", {"reason": "data/raw has takes"})
            return 0
        plans = plan_takes(settings, project.midi_files)
        record = partial(record_take, shapes_path=project.hand_shapes, takes_dir=takes, truth_dir=truth)
        in_parallel(record, plans, "Recording takes")
        write_splits(takes / project.splits.name, Splits(subjects=subject_splits(settings)))
    return len(plans)
