"""Ordered parallel maps over threads, processes or a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each process has a copy of the job's state, and a laptop may have many cores but little memory.
_DEFAULT_MAX_PROCESSES = 4
_is_cluster_task = ContextVar("is_cluster_task", default=False)


def count_available_cores() -> int:
    """Count the cores that this process may use, which a scheduler's affinity mask may limit."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True, kw_only=True)
class Cluster:
    """A Dask scheduler for distributable work, and the local thread count for all other work."""

    address: str
    thread_count: int


Workers = int | Cluster | None
"""A number of local workers, a cluster, or None for one worker per core."""


def count_threads(workers: Workers) -> int:
    """Return the number of local threads to use. A task on a cluster has only its own."""
    if isinstance(workers, Cluster):
        return 1 if _is_cluster_task.get() else workers.thread_count
    return workers or count_available_cores()


def _run_cluster_task(function: Callable[[Item], Result], item: Item) -> Result:
    _is_cluster_task.set(True)
    return function(item)


def map_distributed(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: Workers,
    long: bool = False,
) -> Iterator[Result]:
    """Like `map_parallel`, for a picklable, idempotent `function`, which a cluster may run.

    With no cluster, a `long` job goes to processes, which take seconds to start but share no GIL.
    """
    if isinstance(workers, Cluster) and not _is_cluster_task.get():
        from verseweave.cluster import map_on_cluster

        return map_on_cluster(workers.address, partial(_run_cluster_task, function), items)
    process_count = count_threads(workers or min(count_available_cores(), _DEFAULT_MAX_PROCESSES))
    if long and process_count > 1:
        from multiprocessing import current_process

        # A daemon, such as a worker of the caller's own pool, may not have children.
        if not current_process().daemon:
            return _map_in_processes(function, items, process_count)
    return map_parallel(function, items, workers)


def _map_in_processes(
    function: Callable[[Item], Result], items: Iterable[Item], process_count: int
) -> Iterator[Result]:
    from verseweave.processes import call_function, start_pool

    with start_pool(function, process_count) as pool:
        yield from _map_in_order(pool, call_function, items, process_count)


def map_parallel(
    function: Callable[[Item], Result], items: Iterable[Item], workers: Workers = None
) -> Iterator[Result]:
    """Yield `function(item)` in the order of `items`, on threads; `None` means one per core."""
    thread_count = count_threads(workers)
    if thread_count == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(thread_count)
    try:
        yield from _map_in_order(pool, function, items, thread_count)
    finally:
        pool.shutdown(cancel_futures=True)


def _map_in_order(
    pool: Executor, function: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """Keep at most 3 items per worker in flight, to bound memory and the delay of Ctrl-C."""
    futures: deque[Future[Result]] = deque()
    for item in items:
        futures.append(pool.submit(function, item))
        if len(futures) > 3 * workers:
            yield futures.popleft().result()
    while futures:
        yield futures.popleft().result()
