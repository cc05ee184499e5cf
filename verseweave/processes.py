"""Local worker processes, for long jobs that the GIL would serialise on threads."""

import gc
import os
import pickle
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
from loky import BrokenProcessPool, ProcessPoolExecutor

from verseweave.errors import CorpusError

_worker_function: list[Callable[[Any], Any]] = []


@contextmanager
def start_pool(function: Callable[[Any], Any], process_count: int) -> Iterator[Executor]:
    """Start processes in which `call_function` calls `function`.

    Loky neither forks nor runs the user's script again.
    """
    warnings.filterwarnings("ignore", "A worker was restarted", module="loky")
    parent_pipe, write_end = Pipe(duplex=False)
    pool = ProcessPoolExecutor(
        process_count,
        initializer=_initialise_worker,
        initargs=(cloudpickle.dumps(function), parent_pipe),
        env={"OPENBLAS_NUM_THREADS": "1"},
    )
    with parent_pipe, write_end:
        try:
            yield pool
            pool.shutdown()
        except BrokenProcessPool as error:
            raise CorpusError(
                "A worker died, perhaps for lack of memory. Try again with --workers 1."
            ) from error
        finally:
            pool.shutdown(kill_workers=True)


def call_function(item: Any) -> Any:
    return _worker_function[0](item)


def _initialise_worker(pickled_function: bytes, parent_pipe: Connection) -> None:
    from threadpoolctl import threadpool_limits

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=[parent_pipe], daemon=True).start()
    gc.set_threshold(200_000, 100, 100)
    _worker_function.append(pickle.loads(pickled_function))
    gc.freeze()
    # More BLAS threads could change the last bit of a sum.
    threadpool_limits(1)


def _exit_with_parent(parent_pipe: Connection) -> None:
    """Exit at EOF on `parent_pipe`, which comes however the parent ends, even by `kill -9`."""
    with suppress(EOFError, OSError):
        parent_pipe.recv_bytes()
    os._exit(1)
