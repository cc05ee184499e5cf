"""The worker's side of the protocol that `worker_group` describes."""

import json
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

from verseweave.adapters.engine import TrainingMetrics
from verseweave.adapters.runtime import Runtime, capture_runtimes
from verseweave.errors import CorpusError


class WorkerChannel:
    """A worker's connection to its parent. Creating it takes over stdin and stdout."""

    def __init__(self) -> None:
        # Ctrl-C also reaches the parent, which decides when the workers stop.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        # Move the pipes to other descriptors, so that a library's I/O cannot corrupt the protocol.
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.task = json.loads(self._input.readline())
        self.rank: int = self.task["rank"]
        self.temporary_directory = Path(self.task["temporary_directory"])
        self.stop_event = threading.Event()
        self._input_thread = threading.Thread(target=self._watch_input, daemon=True)
        self._input_thread.start()

    def _watch_input(self) -> None:
        for _ in self._input:
            self.stop_event.set()
        os._exit(1)

    def _send_message(self, **message: Any) -> None:
        self._output.write(f"{json.dumps(message)}\n".encode())
        self._output.flush()

    def report_metrics(self, metrics: TrainingMetrics) -> None:
        self._send_message(**metrics.to_dict())

    def report_progress(self, line_count: int) -> None:
        if self.rank == 0:
            self._send_message(line_count=line_count)

    def _forward_runtime(self, runtime: Runtime) -> None:
        if self.rank == 0:
            self._send_message(runtime=runtime.to_dict())

    def join_process_group(self, world_size: int) -> None:
        """Join `world_size` processes in torch.distributed. Rank 0 has the others started."""
        import torch

        if world_size > 1:
            if self.rank == 0:
                self._send_message(world_size=world_size)
            has_nccl = torch.cuda.is_available() and torch.distributed.is_nccl_available()
            store_path = self.temporary_directory / "rendezvous"
            torch.distributed.init_process_group(
                "nccl" if has_nccl else "gloo",
                store=torch.distributed.FileStore(str(store_path), world_size),
                rank=self.rank,
                world_size=world_size,
                timeout=timedelta(hours=2),
            )

    def serve_task(
        self, run_task: Callable[["WorkerChannel"], Any], *, name: str, memory_remedy: str = ""
    ) -> None:
        """Send the result or error of `run_task`, then wait for the parent to end this process."""
        try:
            with capture_runtimes(self._forward_runtime):
                result = run_task(self)
            # A result terminates every worker, so only rank 0, which writes the files, sends one.
            if self.rank == 0:
                self._send_message(result=result)
        except CorpusError as error:
            self._send_message(error=str(error))
        except Exception as error:
            traceback.print_exc()
            cause = f"{name} failed in {sys.executable}: {type(error).__name__}: {error}"
            self._send_message(error=cause + f"\n{memory_remedy}" * ("out of memory" in str(error)))
        # Exiting first would make the other workers' collective operations fail.
        self._input_thread.join()
