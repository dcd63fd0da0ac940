"""Where tasks run: in worker processes, or on a Dask cluster."""

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from ...model.errors import InputError, MissingLibrary
from . import worker as worker_script
from .worker import READY, execute, failure

Finished = Generator[tuple[int, str] | None, None, None]
"""Each task's number and reply as it finishes, and None now and then while waiting. Closing it ends the work."""

_TICK_S = 0.1
_START_ATTEMPTS = 3
_CONNECT_S = 10
_DASK_AHEAD = 2000
_THREAD_SETTINGS = (
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def on_workers(requests: Iterator[tuple[int, str]], module: str, workers: int, threads: int) -> Finished:
    """Each worker has one task at a time, so its death is that task's failure; a new one takes its place."""
    lock, stopped = threading.Lock(), threading.Event()
    arrivals: queue.SimpleQueue[tuple[int, str] | Exception | None] = queue.SimpleQueue()
    started: list[_Worker] = []

    def start() -> _Worker | None:
        for _ in range(_START_ATTEMPTS):
            with lock:
                if stopped.is_set():
                    return None
                started.append(worker := _Worker(threads))
            answer = worker.ask(json.dumps({"path": _search_path(), "module": module}))
            if answer == READY:
                return worker
            ending = worker.end()
        raise InputError(f"A worker process ({sys.executable}) does not start: {answer or ending}.")

    def tend() -> None:
        try:
            worker = None
            while True:
                with lock:
                    request = next(requests, None)
                if request is None or not (worker := worker or start()):
                    break
                reply = worker.ask(request[1])
                if not reply:
                    reply = failure(f"Its worker process died ({worker.end()}): it crashed, or memory ran out.")
                    worker = None
                arrivals.put((request[0], reply))
            if worker:
                worker.end()
            arrivals.put(None)
        except Exception as error:
            arrivals.put(error)

    tenders = [threading.Thread(target=tend, daemon=True) for _ in range(workers)]
    try:
        for tender in tenders:
            tender.start()
        yield None
        while workers:
            try:
                arrival = arrivals.get(timeout=_TICK_S)
            except queue.Empty:
                yield None
                continue
            if isinstance(arrival, Exception):
                raise arrival
            workers -= arrival is None
            yield arrival
    finally:
        with lock:
            stopped.set()
        for step in (_Worker.hang_up, _Worker.stop):
            for worker in started:
                step(worker)
        for tender in filter(threading.Thread.is_alive, tenders):
            tender.join(_CONNECT_S)


class _Worker:
    def __init__(self, threads: int) -> None:
        try:
            self.process: Any = subprocess.Popen(
                [sys.executable, "-P", worker_script.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | dict.fromkeys(_THREAD_SETTINGS, str(threads)),
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise InputError(f"A worker process ({sys.executable}) does not start: {error}.") from error

    def ask(self, line: str) -> str:
        """The answer; empty if the worker has died."""
        try:
            self.process.stdin.write(line.encode("ascii") + b"\n")
            self.process.stdin.flush()
            answer = self.process.stdout.readline()
        except (OSError, ValueError):
            return ""
        return answer.decode("ascii", "replace").rstrip() if answer.endswith(b"\n") else ""

    def hang_up(self) -> None:
        """Closing its input also reaches the Python behind Slicer's launcher, which a kill does not."""
        with contextlib.suppress(OSError):
            self.process.stdin.close()

    def stop(self) -> None:
        self.hang_up()
        try:
            self.process.wait(1)
        except subprocess.TimeoutExpired:
            self.process.kill()

    def end(self) -> str:
        """Stop it, and say how it ended."""
        self.stop()
        code = self.process.wait()
        self.process.stdout.close()
        return f"exit code {code}" if code >= 0 else f"signal {-code}, {signal.strsignal(-code)}"


def _search_path() -> list[str]:
    """This process's module path, with the library in it even where it is not installed."""
    path, root = [os.path.abspath(entry) for entry in sys.path], str(Path(__file__).absolute().parents[3])
    return path if root in path else [root, *path]


def on_dask(requests: Iterator[tuple[int, str]], address: str) -> Finished:
    """Dask itself runs the tasks of a lost worker again, and gives up on one that keeps killing workers."""
    try:
        import distributed
    except ImportError as error:
        raise MissingLibrary("distributed", "A scheduler") from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    arrivals: queue.SimpleQueue[Any] = queue.SimpleQueue()
    running: dict[Any, int] = {}
    with client:
        while True:
            while len(running) < _DASK_AHEAD and (request := next(requests, None)):
                future = client.submit(execute, request[1], pure=False)
                running[future] = request[0]
                future.add_done_callback(arrivals.put)
            if not running:
                return
            try:
                future = arrivals.get(timeout=_TICK_S)
                reply = future.result()
            except queue.Empty:
                if client.status == "closed":
                    raise InputError(f"The Dask scheduler at {address} was lost. Run again to resume.") from None
                yield None
                continue
            except distributed.KilledWorker:
                reply = failure("Every Dask worker that tried it died: it crashes them, or memory runs out.")
            except Exception as error:
                raise InputError(
                    f"The Dask cluster at {address} cannot run the tasks ({type(error).__name__}: {error}). "
                    "It must be up, with SegConsensus installed on every machine. Run again to resume."
                ) from error
            yield running.pop(future), reply
            future.release()
