"""The removal stage: every take's video through a pool of Ray Data actors, into the sample table."""

import itertools
import warnings
from pathlib import Path

from barehand.runtime.cluster import is_embedded, ray_session  # isort: split

import ray.data

from barehand.capture.video import VideoInfo, probe
from barehand.datasets.label_folder import ROWS, read_index
from barehand.datasets.takes import take_named
from barehand.files import atomic_folder, digest, link_tree, prune, remembered_digest
from barehand.inference.model_folder import NETWORK, read_card
from barehand.progress import progress
from barehand.project.fingerprint import fingerprint
from barehand.project.layout import Project
from barehand.removal.shard import Shard, ShardCleaner

FRAMES_PER_SHARD = 600


def clean_takes(project: Project | None = None) -> dict[str, int]:
    """Write `data/samples/cleaned`. Shards that an earlier or interrupted run finished are reused."""
    project = project or Project()
    method, model, work = project.params.removal.method, project.models / "mrnet", project.state / "shards"
    read_card(model)
    remover = digest(fingerprint(__name__), method, model / NETWORK)
    folders, shards = {}, []
    for name in read_index(project)["takes"]:
        take, labels = take_named(project, name), project.labels / name / ROWS
        files = [remembered_digest(file, project.digests) for file in take.files]
        folders[name] = work / digest(remover, labels, files)
        for frames in stretches(probe(take.video)):
            shards.append(Shard(take.video, labels, frames, folders[name] / f"{frames.start:08}.parquet"))

    if waiting := [shard for shard in shards if not shard.output.exists()]:
        run_shards(waiting, method, model, project.state)
    with atomic_folder(project.cleaned) as cleaned:
        for name, folder in folders.items():
            link_tree(folder, cleaned / name)
    prune(work, keep=folders.values())
    return {"takes": len(folders), "shards": len(shards), "resumed": len(shards) - len(waiting)}


def stretches(video: VideoInfo) -> list[range]:
    """The video cut at key frames, so that no frame is decoded twice."""
    cuts = [0]
    for key in video.key_frames:
        if key - cuts[-1] >= FRAMES_PER_SHARD:
            cuts.append(int(key))
    return [range(*ends) for ends in itertools.pairwise([*cuts, len(video.times_s)])]


def run_shards(shards: list[Shard], method: str, model: Path, state: Path) -> None:
    with ray_session(state) as resources:
        waiting = ray.data.from_items(shards, override_num_blocks=len(shards))
        actors = min(len(shards), int(resources["CPU"]))
        warnings.filterwarnings("ignore", "`ray_remote_args`")  # `max_restarts` has no other way in
        done = waiting.map(
            ShardCleaner,
            fn_constructor_args=(method, model),
            num_cpus=1,
            max_restarts=0 if is_embedded() else -1,  # one machine loses an actor only for a lasting cause
            compute=ray.data.ActorPoolStrategy(size=actors, max_tasks_in_flight_per_actor=2),
        )
        for _ in progress(done.iter_rows(), "Removing markers", len(shards)):
            pass
