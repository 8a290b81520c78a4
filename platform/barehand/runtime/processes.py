"""Independent jobs on this machine's cores, for work too short to repay starting Ray."""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar
from unittest.mock import patch

from barehand.progress import progress

Job = TypeVar("Job")
Result = TypeVar("Result")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


def in_parallel(work: Callable[[Job], Result], jobs: Sequence[Job], doing: str) -> list[Result]:
    if len(jobs) <= 1:
        return [work(job) for job in jobs]
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        with patch.dict(os.environ, _ONE_THREAD):
            results = pool.map(work, jobs)
        return list(progress(results, doing, len(jobs)))
