"""Running a job's parts on dask.distributed. The workers share the coordinator's file system."""

import os
import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from importlib.metadata import version
from typing import Any

from verseweave.errors import CorpusError

_CONNECT_TIMEOUT_SECONDS = 15
_CHUNK_BYTES = 4 << 20
_unpickle_lock = threading.Lock()


def map_on_cluster(
    address: str, function: Callable[[Any], Any], items: Iterable[Any]
) -> Iterator[Any]:
    """Yield the results in order. The scheduler reruns the tasks of a lost worker."""
    try:
        import cloudpickle
        import distributed
    except ImportError:
        raise CorpusError("--scheduler needs Dask. Install the extra `cluster`.") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CorpusError(f"Cannot reach the Dask scheduler at {address}: {error}") from None
    with client:
        # Sent as tasks, not as scattered data, so that the scheduler can resend it after a failure.
        # It is split into chunks because Dask warns about a large task.
        pickled_function = cloudpickle.dumps(function)
        chunks = [
            pickled_function[offset : offset + _CHUNK_BYTES]
            for offset in range(0, len(pickled_function), _CHUNK_BYTES)
        ]
        payload = client.submit(b"".join, [client.submit(bytes, chunk) for chunk in chunks])
        futures: deque[distributed.Future] = deque()
        try:
            for item in items:
                futures.append(
                    client.submit(
                        _run_task,
                        version("verseweave"),
                        payload,
                        pickle.dumps(item),
                        key=f"verseweave-{os.urandom(8).hex()}",
                    )
                )
                while len(futures) > 4 * max(sum(client.nthreads().values()), 2):
                    yield pickle.loads(futures.popleft().result())
            while futures:
                yield pickle.loads(futures.popleft().result())
        except distributed.KilledWorker as error:
            raise CorpusError(
                f"Workers failed repeatedly, perhaps for lack of memory: {error}"
            ) from None
        except distributed.client.FutureCancelledError as error:
            raise CorpusError(f"The scheduler at {address} was lost: {error}") from None


def _run_task(coordinator_version: str, payload: bytes, item: bytes) -> bytes:
    with _unpickle_lock:
        function = _load_function(coordinator_version, payload)
    import cloudpickle

    return cloudpickle.dumps(function(pickle.loads(item)))


@lru_cache(maxsize=2)
def _load_function(coordinator_version: str, payload: bytes) -> Callable[[Any], Any]:
    from threadpoolctl import threadpool_limits

    if (worker_version := version("verseweave")) != coordinator_version:
        raise CorpusError(
            f"A worker has verseweave {worker_version}, and the coordinator {coordinator_version}."
        )
    function = pickle.loads(payload)
    # More BLAS threads could change the last bit of a sum.
    threadpool_limits(1)
    return function
