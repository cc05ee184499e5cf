"""The parent's side of running a task in worker processes, one for each device.

A worker reads its task as one line of JSON, and writes its messages as lines of JSON. Any further
input asks it to checkpoint and stop. End of input terminates it, so it never outlives its parent.
"""

import json
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from verseweave.adapters.engine import EngineError
from verseweave.adapters.runtime import Runtime, report_runtime

_CHECKPOINT_TIMEOUT_SECONDS = 20
Message = dict[str, Any]


class WorkerCrashError(EngineError):
    """A worker exited without reporting an error."""


@dataclass(frozen=True, kw_only=True)
class WorkerProgram:
    """The command that starts an engine's worker, and the texts for its error messages."""

    name: str
    command: Sequence[str]
    memory_remedy: str
    launch_remedy: str = ""

    def run_task(
        self,
        task: Mapping[str, Any],
        handle_message: Callable[[Message], None] = lambda message: None,
        log_path: Path | None = None,
    ) -> Any:
        """Return the result of `task`. Progress messages go to `handle_message` meanwhile."""
        with tempfile.TemporaryDirectory(prefix="worker-", ignore_cleanup_errors=True) as directory:
            task = {**task, "temporary_directory": directory}
            group = _WorkerGroup(self, task, log_path or Path(directory) / "log")
            try:
                group.start_worker(0)
                return group.wait_for_result(handle_message)
            except KeyboardInterrupt:
                group.request_checkpoint()
                raise
            finally:
                group.kill_workers()


class _WorkerGroup:
    def __init__(self, program: WorkerProgram, task: Mapping[str, Any], log_path: Path) -> None:
        self.program, self.task, self.log_path = program, task, log_path
        self.workers: list[subprocess.Popen[bytes]] = []
        self.messages: SimpleQueue[Message] = SimpleQueue()
        self.is_training = False

    def start_worker(self, rank: int) -> None:
        command, pipe = self.program.command, subprocess.PIPE
        with self.log_path.open("ab") as log_file:
            try:
                worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log_file)
            except OSError as error:
                raise EngineError(
                    f"Cannot run {command[0]}: {error.strerror}. {self.program.launch_remedy}"
                ) from None
        self.workers.append(worker)
        threading.Thread(target=self._read_messages, args=[worker], daemon=True).start()
        _send_line(worker, json.dumps({**self.task, "rank": rank}))

    def _read_messages(self, worker: "subprocess.Popen[bytes]") -> None:
        assert worker.stdout
        with worker.stdout:
            for line in worker.stdout:
                # Skip another environment's start-up output, and a killed worker's partial line.
                if line.startswith(b'{"') and line.endswith(b"}\n"):
                    self.messages.put(json.loads(line))
        self.messages.put({"exit_status": worker.wait()})

    def wait_for_result(self, handle_message: Callable[[Message], None]) -> Any:
        while True:
            try:
                # On Windows, Ctrl-C cannot interrupt a wait that has no timeout.
                message = self.messages.get(timeout=0.5)
            except Empty:
                continue
            if "result" in message:
                return message["result"]
            if "error" in message:
                raise EngineError(message["error"])
            if "exit_status" in message:
                raise WorkerCrashError(self._describe_exit(message["exit_status"]))
            if "runtime" in message:
                report_runtime(Runtime(**message["runtime"]))
            elif "world_size" in message:
                for rank in range(1, message["world_size"]):
                    self.start_worker(rank)
            else:
                self.is_training = "step" in message
                handle_message(message)

    def _describe_exit(self, exit_status: int) -> str:
        name = self.program.name
        if exit_status == -9:
            return f"{name} was killed, possibly for lack of memory. {self.program.memory_remedy}"
        log_tail = self.log_path.read_text("utf-8", "replace").strip().splitlines()[-5:]
        return "\n".join([f"{name} ended early, with exit status {exit_status}.", *log_tail])

    def request_checkpoint(self) -> None:
        """Ask rank 0 to checkpoint, and wait for its first message that is not a report."""
        if self.is_training:
            _send_line(self.workers[0], "save")
            deadline = time.monotonic() + _CHECKPOINT_TIMEOUT_SECONDS
            with suppress(Empty):
                while "step" in self.messages.get(timeout=max(0, deadline - time.monotonic())):
                    pass

    def kill_workers(self) -> None:
        for worker in self.workers:
            assert worker.stdin
            with suppress(OSError):
                worker.stdin.close()
            worker.kill()
            worker.wait()


def _send_line(worker: "subprocess.Popen[bytes]", line: str) -> None:
    assert worker.stdin
    # If the worker has exited, `_read_messages` reports that with its exit status.
    with suppress(OSError):
        worker.stdin.write(f"{line}\n".encode())
        worker.stdin.flush()
