"""One attempt of a training under the soak. It goes on until a file called "stop" appears."""

import json
import os
import random
import socket
import sys
import time
from pathlib import Path

import trackd

CHECKPOINT_EVERY = 40
EVENT_EVERY = 10


def value_of(attempt, step):
    return attempt * 100_000 + step


def attempt_of(value):
    return value // 100_000


def weights_of(name, value):
    return random.Random(f"{name} {value}").randbytes(300_000)


def main(name, attempt, first_step):
    attempt, first_step = int(attempt), int(first_step)
    folder = Path(name)
    records = json.loads((folder / f"records-{attempt}").read_text())
    ledger = os.open(folder / f"ledger-{attempt}", os.O_WRONLY | os.O_APPEND)
    exp = trackd.init(key=name, logs_path=folder / "logs")
    stamp = f"{int(time.time())}.{socket.gethostname()}.{os.getpid()}.{attempt}"
    events = os.open(folder / f"logs/events.out.tfevents.{stamp}", os.O_WRONLY | os.O_CREAT)
    os.write(events, bytes.fromhex(records.pop(0)))

    step = first_step
    while step == first_step or not os.path.exists("stop"):
        exp.log({"x": value_of(attempt, step)}, step)
        os.write(ledger, b"x")
        if step % EVENT_EVERY == 0 and records:
            os.write(events, bytes.fromhex(records.pop(0)))
            os.write(ledger, b"y")
        if step % CHECKPOINT_EVERY == 0:
            (folder / "m").write_bytes(weights_of(name, value_of(attempt, step)))
            exp.checkpoint(folder / "m", step=step, metrics={"value": value_of(attempt, step)})
            os.write(ledger, b"c")
        step += 1
        time.sleep(0.1)


if __name__ == "__main__":
    main(*sys.argv[1:])
