"""Starts a server with its web page, and TensorBoard. Then it trains on several processes.

There is a sweep over learning rates and seeds, a job with two ranks, a job that is killed half-way
and resumes from an older checkpoint, and a fork of that job.
"""

import argparse
import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TRAIN = Path(__file__).resolve().with_name("train.py")


@contextlib.contextmanager
def service(command: list[str], announcement: str) -> Iterator[re.Match[str]]:
    """Runs a program for the length of the block, and gives what it announces."""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            output = ""
            assert process.stdout is not None
            while (found := re.search(announcement, output)) is None:
                line = process.stdout.readline()
                if not line:
                    sys.exit(f"{command[0]} did not start:\n{output}")
                output += line
            # A pipe that nobody reads would fill up and stop the program.
            ThreadPoolExecutor().submit(process.stdout.read)
            yield found
        finally:
            process.terminate()


def train(folder: Path, settings: dict[str, str], *arguments: str) -> int:
    folder.mkdir(exist_ok=True)
    own = {"TRACKD_SPOOL": str(folder / "spool"), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, str(TRAIN), *arguments]
    return subprocess.run(command, cwd=folder, env=os.environ | settings | own).returncode


def train_preempted(folder: Path, settings: dict[str, str], *arguments: str) -> int:
    if train(folder, settings, *arguments, "--die-at", "550") != -signal.SIGKILL:
        return 1
    print("'preempted' was killed at step 550; it resumes from its checkpoint at step 400.")
    return train(folder, settings, *arguments)


def train_sweep(folder: Path, lr: str, *arguments: str) -> int:
    return max(
        train(folder, {}, "--key", f"lr{lr}-seed{seed}", "--group", f"lr{lr}", *own, *arguments)
        for seed in "012"
        for own in [("--lr", lr, "--seed", seed)]
    )


def train_all(folder: Path, pause: float) -> None:
    pace = ("--pause", str(pause))
    with ThreadPoolExecutor(8) as pool:
        jobs = [
            pool.submit(train, folder / f"host-{rank}", ranks, "--key", "two-ranks", *pace)
            for rank in (0, 1)
            for ranks in [{"RANK": str(rank), "WORLD_SIZE": "2"}]
        ]
        slower = ("--key", "preempted", "--lr", "0.1", *pace)
        jobs.append(pool.submit(train_preempted, folder / "host-2", {}, *slower))
        for lr in ("0.03", "0.3", "1"):
            jobs.append(
                pool.submit(train_sweep, folder / f"sweep-{lr}", lr, "--pause", str(pause / 4))
            )
        codes = [job.result() for job in jobs]
    forking = ("--key", "fork", "--fork-from", "preempted@800", "--lr", "0.5")
    if any([*codes, train(folder / "host-3", {}, *forking, *pace)]):
        sys.exit("a training failed")


def demo(folder: Path, port: str, pause: float, stay: bool) -> None:
    data = folder / "data"
    server = ["trackd", "--data", str(data), "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0"]
    board = ["tensorboard", "--logdir", str(data / "export"), "--port", port]
    board += ["--host", "127.0.0.1", "--reload_interval", "1"]
    with (
        service(server, r"(?s)listening on (\S+).*its page: +(\S+)") as started,
        service(board, r" at (http\S+)") as watching,
    ):
        address = started[1]
        links = f"The web page is at {started[2]}/projects/demo, and TensorBoard at {watching[1]}"
        for name in [name for name in os.environ if name.startswith("TRACKD_")]:
            del os.environ[name]
        os.environ.update(TRACKD_SERVER=address, TRACKD_PROJECT="demo")
        print(f"\n{links}\nTraining now. The page shows the curves as they grow.\n")
        train_all(folder, pause)
        for command in (["track", "ls"], ["track", "show", "preempted"]):
            print("\n$", *command)
            subprocess.run(command, check=True)
        if stay:
            print(f"\nIn another terminal, try: build/bin/track show two-ranks --server {address}")
            print(f"{links}\nPress Ctrl-C to stop.")
            signal.pause()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exit", action="store_true", help="stop after training at full speed")
    parser.add_argument("--port", default="default", help="TensorBoard's; 6006 or the next free")
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        contextlib.suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory(prefix="trackd-demo-", ignore_cleanup_errors=True) as folder,
    ):
        demo(Path(folder), args.port, pause=0 if args.exit else 0.02, stay=not args.exit)


if __name__ == "__main__":
    main()
