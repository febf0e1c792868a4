"""Follows docs/tutorial.md as a reader would. Its install step is covered by test_install.py."""

import re
import shlex
import subprocess

from harness import BIN, ROOT, eventually
from harness.board import await_board

FENCED_BLOCK = re.compile(r"^```([^\n]+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def without_ids_and_times(output):
    output = re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", "<time>", output)
    return re.sub(r"(?<![\w.])[0-9a-f]{8}(?![\w.])", "<id>", output).splitlines()


def run_transcript(world, transcript):
    """Runs each line that starts with "$ ", and compares what it prints with the lines below it."""
    for entry in re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]:
        command, _, shown = entry.partition("\n")
        done = world.run(["sh", "-c", f"exec 2>&1; {command}"], 1 if "--crash-at" in command else 0)
        assert without_ids_and_times(done.stdout) == without_ids_and_times(shown), command


def check_tensorboard(world, command):
    log = world.new_path("tensorboard")
    with log.open("w") as output:
        process = world.spawn(
            [*shlex.split(command), "--port", "0"],
            {"TMPDIR": world.folder},
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        board = await_board(process, log)
        runs = [f"{world.work.name}/{name}/train" for name in ("slow", "fast")]
        eventually(lambda: [len(board.curve(run, "loss") or ()) for run in runs], [30, 30])
    finally:
        process.terminate()
        process.wait(60)


def test_the_tutorial_gives_the_output_that_it_shows(world):
    del world.environment["TRACKD_PROJECT"]
    world.environment["PATH"] = f"{BIN}:{world.environment['PATH']}"
    world.environment["PYTHONUNBUFFERED"] = "1"  # Both streams in order, as on a terminal.

    followed = set()
    for kind, text in FENCED_BLOCK.findall((ROOT / "docs/tutorial.md").read_text()):
        if script := re.fullmatch('python title="(.+)"', kind):
            (world.work / script[1]).write_text(text)
            followed.add("script")
        elif kind == "console":
            run_transcript(world, text)
            followed.add("transcript")
        elif text.startswith("track tensorboard"):
            check_tensorboard(world, text)
            followed.add("tensorboard")
        else:
            assert text.startswith(("./dev build", "mkdir")), f"this block is not tested:\n{text}"
    assert followed == {"script", "transcript", "tensorboard"}
