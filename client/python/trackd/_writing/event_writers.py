"""TensorBoard's writers hold events back for minutes, and scripts often never close them."""

import contextlib
import sys


def flush_event_writers() -> None:
    """Has those of PyTorch and tensorboardX write what they hold, so that it can be sent."""
    threading = sys.modules.get("threading")
    for thread in threading.enumerate() if threading else ():
        if type(thread).__name__ in ("_AsyncWriterThread", "_EventLoggerThread"):
            with contextlib.suppress(Exception):  # It may be closing.
                with thread._queue.all_tasks_done:
                    thread._queue.all_tasks_done.wait_for(
                        lambda queue=thread._queue: not queue.unfinished_tasks, timeout=2
                    )
                thread._record_writer.flush()
