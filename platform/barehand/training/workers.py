"""The training loop under Ray Train: placement, the process group, checkpoints and resuming."""

import os
import tempfile
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from barehand.runtime.cluster import is_embedded  # isort: split

import ray.train
import ray.train.torch
import torch
import torch.distributed as dist
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer
from ray.util.queue import Empty, Queue

from barehand.errors import InputError
from barehand.project.params import Training as TrainingParams
from barehand.training.data import Mix
from barehand_models.loop import DivergedError, Schedule, Training
from barehand_models.task import Task

STATE = "state.pt"
UPDATES = 100  # of the progress bar, over a run

Update = Callable[[int, dict[str, float] | None], None]


@dataclass(frozen=True)
class Job:
    task: Task
    mix: Mix
    schedule: Schedule
    params: TrainingParams
    folder: Path  # of its checkpoints. A job with the same folder resumes, so name it after all its inputs.


def run_job(job: Job, resources: dict[str, float], on_update: Update) -> dict[str, Any]:
    """Train to the end, and return the loop's last state."""
    scaling, threads = _placement(job.params, resources)
    updates = Queue(actor_options={"num_cpus": 0})
    # Torch's TCP rendezvous listens on every interface, so workers on one machine meet through a file.
    meeting = job.folder.with_name(f"{job.folder.name}.{uuid.uuid4().hex}") if is_embedded() else None
    trainer = (DataParallelTrainer if meeting else ray.train.torch.TorchTrainer)(
        _work,
        train_loop_config={"job": [ray.put(job)], "threads": threads, "updates": updates, "meeting": meeting},
        scaling_config=scaling,
        run_config=ray.train.RunConfig(
            name=job.folder.name,
            storage_path=str(job.folder.parent),
            checkpoint_config=ray.train.CheckpointConfig(num_to_keep=2),
            failure_config=ray.train.FailureConfig(controller_failure_limit=1),  # type: ignore[call-arg]
        ),
    )
    finished = threading.Event()
    listener = threading.Thread(target=_listen, args=(updates, finished, on_update), daemon=True)
    listener.start()
    try:
        checkpoint = trainer.fit().checkpoint
    except ray.train.WorkerGroupError as error:
        for failure in error.worker_failures.values():
            if isinstance(failure, DivergedError):
                raise failure from None
        raise
    finally:
        finished.set()
        listener.join()
    assert checkpoint is not None
    return _load(checkpoint)


def _placement(params: TrainingParams, resources: dict[str, float]) -> tuple[ray.train.ScalingConfig, int]:
    cpus, gpus = resources.get("CPU", 0), resources.get("GPU", 0)
    use_gpu = params.device == "gpu" or (params.device == "auto" and gpus > 0)
    kind, available = ("GPU", gpus) if use_gpu else ("CPU", cpus)
    if params.workers > available:  # Ray would wait for them for ever
        cause = f"training needs {params.workers} {kind}s and there are {available:g}"
        raise InputError("params.yaml", cause, "Change `training.workers` or `training.device`")
    smallest_node = min(node["Resources"]["CPU"] for node in ray.nodes() if node["Resources"].get("CPU"))
    per_node = -(-params.workers * smallest_node // cpus)
    threads = max(1, int(smallest_node // per_node))
    each = {"CPU": min(threads, cpus / params.workers)} | ({"GPU": 1.0} if use_gpu else {})
    return ray.train.ScalingConfig(
        num_workers=params.workers, use_gpu=use_gpu, resources_per_worker=each
    ), threads


def _listen(updates: Queue, finished: threading.Event, on_update: Update) -> None:
    while not (finished.is_set() and updates.empty()):
        with suppress(Empty):
            on_update(*updates.get(timeout=0.5))


def _load(checkpoint: ray.train.Checkpoint) -> dict[str, Any]:
    with checkpoint.as_directory() as folder:
        return torch.load(Path(folder) / STATE, map_location="cpu", weights_only=True)


def _work(config: dict[str, Any]) -> None:
    job: Job = ray.get(config["job"][0])
    context, device = ray.train.get_context(), ray.train.torch.get_device()
    rank, workers, on_gpu = context.get_world_rank(), context.get_world_size(), device.type == "cuda"
    if on_gpu:
        torch.cuda.set_device(device)
    if config["meeting"] and workers > 1:
        os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
        backend = "nccl" if on_gpu else "gloo"
        store = dist.FileStore(str(config["meeting"]), workers)
        dist.init_process_group(backend, store=store, rank=rank, world_size=workers)
    torch.set_num_threads(config["threads"])

    sources = job.mix.sources(job.task, "train"), job.mix.sources(job.task, "val")
    loaders = min(config["threads"] - 1, 12) if on_gpu else config["threads"] // 6
    training = Training(job.task, *sources, job.schedule, device, job.params.mixed_precision, loaders)
    if checkpoint := ray.train.get_checkpoint():
        training.resume(_load(checkpoint))
    for row in training.run():
        if rank == 0 and (row or training.step % -(-job.schedule.steps // UPDATES) == 0):
            config["updates"].put((training.step, row))
        if row:
            with tempfile.TemporaryDirectory() as folder:
                if rank == 0:
                    torch.save(training.state(), Path(folder) / STATE)
                ray.train.report(row, ray.train.Checkpoint.from_directory(folder) if rank == 0 else None)
