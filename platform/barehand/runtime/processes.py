"""Independent jobs on this machine's cores, for work too short to repay starting Ray."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import cv2
import joblib

from barehand.progress import progress

Job = TypeVar("Job")
Result = TypeVar("Result")


def in_parallel(work: Callable[[Job], Result], jobs: Sequence[Job], doing: str) -> list[Result]:
    if len(jobs) <= 1:
        return [work(job) for job in jobs]
    pool = joblib.Parallel(min(len(jobs), joblib.cpu_count()), return_as="generator", batch_size=1)
    return list(progress(pool(joblib.delayed(_on_one_thread)(work, job) for job in jobs), doing, len(jobs)))


def _on_one_thread(work: Callable[[Job], Result], job: Job) -> Result:
    cv2.setNumThreads(1)  # joblib limits the other libraries
    return work(job)
