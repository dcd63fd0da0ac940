"""The far side of a task. As a script it is a worker: it answers each line of its input with a line of output.

It is a script, not a ``multiprocessing`` child, because those run the user's script, or Slicer's, a second time.
"""

import importlib
import json
import os
import queue
import signal
import sys
import threading
from typing import Any

READY = "ready"


def execute(request_text: str) -> str:
    """Run one task. The reply is one line: a JSON head with the inputs' identity or an error, a tab, the value."""
    from SegConsensusLib import __version__
    from SegConsensusLib.model.errors import InputError
    from SegConsensusLib.study.tasks.store import identities, stamps

    request = json.loads(request_text)
    try:
        if request["version"] != __version__:
            raise InputError(f"The worker has SegConsensus {__version__}, but {request['version']} is needed.")
        module, name = request["function"].split(":")
        inputs = request["inputs"] or ()
        before = stamps(inputs)
        value = json.dumps(getattr(importlib.import_module(module), name)(**request["arguments"]), default=_plain)
        files = identities(inputs)
        if [file["stamp"] for file in files] != before:
            raise InputError("An input changed while it was being read. Run again.")
        return f"{json.dumps({'files': files})}\t{value}"
    except InputError as error:
        return failure(str(error))
    except MemoryError:
        return failure("There is not enough memory for it. Try fewer jobs at a time (--jobs).")
    except Exception as error:
        return failure(f"{type(error).__name__}: {error}")


def failure(cause: str) -> str:
    return json.dumps({"error": cause or "It failed without a message."})


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"A task's result must be JSON, which a {type(value).__name__} is not.")


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle.
    # Private copies of the pipes: libraries print, and on Windows they hang on loading while stdin is being read.
    requests, replies = os.fdopen(os.dup(0), encoding="ascii"), os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    waiting: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in requests:
            waiting.put(line)
        os._exit(0)  # The parent has finished, cancelled or been killed.

    threading.Thread(target=listen, daemon=True).start()
    setup = json.loads(waiting.get())
    sys.path[:] = setup["path"]
    try:
        importlib.import_module(setup["module"])
        reply = READY
    except Exception as error:
        reply = json.dumps(f"{type(error).__name__}: {error}")
    while True:
        try:
            print(reply, file=replies, flush=True)
        except OSError:
            os._exit(0)
        reply = execute(waiting.get())


if __name__ == "__main__":
    _serve()
