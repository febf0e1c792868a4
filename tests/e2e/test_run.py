"""`track run` tracks an unchanged program, which cannot tell the difference."""

import fcntl
import os
import pty
import signal
import struct
import subprocess
import sys
import termios

import pytest

from harness import BIN, eventually, files_in
from harness.events import flat, header, scalars, write


def console_of(world, name):
    folder = world.new_path("checkout")
    world.track("checkout", name, "--logs", "-o", folder)
    return [content for path, content in sorted(files_in(folder).items()) if "console" in path]


def test_logs_output_input_and_exit_code(world, server):
    write(world.work / "events", header() + scalars(range(3), 1))
    script = "mkdir tb; cp events tb/tfevents; cat; sleep 0.1; echo --err >&2; exit 3"
    command = [BIN / "track", "run", "--logs", "./tb", "--", "sh", "-c", script]
    done = world.run(command, code=3, input="typed\n")
    assert (done.stdout, done.stderr) == ("typed\n", "--err\n")
    assert world.curve("sh", "loss") == flat(range(3), 1)
    assert sorted(console_of(world, "sh")[0].split()) == [b"--err", b"typed"]
    (writer,) = world.show("sh")["writers"]
    assert (writer["status"], writer["reason"]) == ("failed", "exit code 3")


def test_init_inside_joins_and_each_attempt_keeps_its_output(world, server):
    script = "import trackd; trackd.init('in', params={'lr': 1}).log({'x': 1}); print('hello')"
    (world.work / "train.py").write_text(script)
    world.track("run", "--", "python", "train.py")
    assert [(e["name"], e["status"], e["params"]) for e in world.json("ls")] == [
        ("train.py", "finished", {"lr": 1})
    ]
    for _ in range(2):
        world.track("run", "--key", "k", "--", "python", "train.py")
    assert world.curve("k", "x") == flat(range(2), 1)
    assert console_of(world, "k") == [b"hello\n"] * 2


@pytest.mark.parametrize(
    ("sent", "code", "status"),
    [
        (signal.SIGUSR1, 0, "finished"),
        (signal.SIGTERM, -15, "killed"),
        (signal.SIGKILL, -9, "killed"),
    ],
)
def test_signals_reach_the_program(world, server, sent, code, status):
    script = "import signal, time; signal.signal(10, lambda *_: exit()); print(flush=True)\n"
    command = [BIN / "track", "run", "--name", "a", "--", sys.executable, "-c"]
    process = world.spawn([*command, script + "time.sleep(600)"], stdout=subprocess.PIPE)
    process.stdout.readline()
    process.send_signal(sent)
    assert process.wait(60) == code
    eventually(lambda: world.status("a"), status)


def test_the_program_has_the_terminal(world, server):
    script = """
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print(all(map(os.isatty, (0, 1, 2))), os.get_terminal_size().columns, input("name? "))
print("interrupted by", signal.sigwaitinfo([signal.SIGINT]).si_pid)
print("again:", signal.sigtimedwait([signal.SIGINT], 0.3))
"""
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 24, 123, 0, 0))
    process = world.spawn(
        [
            "setsid",
            "--ctty",
            BIN / "track",
            "run",
            "--name",
            "a",
            "--",
            sys.executable,
            "-c",
            script,
        ],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    )
    screen = b""
    for shown, typed in ((b"name? ", b"Ada\n"), (b"123 Ada\r\n", b"\x03"), (b"again: None", b"")):
        while shown not in screen:
            screen += os.read(ours, 4096)
            assert b"Traceback" not in screen
            assert b"again: signal" not in screen
        os.write(ours, typed)
    assert process.wait(60) == 0
    assert b"True 123 Ada\ninterrupted by 0\n" in console_of(world, "a")[0]
    os.close(ours)
    os.close(theirs)


def test_a_missing_program_is_named(world, server):
    assert "cannot start nonesuch" in world.track("run", "--", "nonesuch", code=127).stderr
    assert "after --" in world.track("run", code=2).stderr


def test_a_background_process_goes_on_and_keeps_its_output(world, server):
    script = "mkfifo go; (cat go; echo late) & echo early"
    process = world.spawn([BIN / "track", "run", "sh", "-c", script], stdout=subprocess.PIPE)
    assert process.wait(60) == 0
    (world.work / "go").write_text("")
    assert process.stdout.read() == "early\nlate\n"


def test_the_trials_of_a_sweep_inside_stay_apart(world, server):
    sweep = "import trackd\nfor lr in (1, 2): trackd.init(f't{lr}', params={'lr': lr}).finish()"
    world.track("run", "--name", "a", "--", "python", "-c", sweep)
    assert {e["name"]: e["params"]["lr"] for e in world.json("ls")} == {"a": 1, "t2": 2}
