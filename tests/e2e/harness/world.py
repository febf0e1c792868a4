import contextlib
import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import termios
import textwrap
from pathlib import Path

import trackd
from harness import BIN, clean_environment, wait_until
from harness.board import start_board


class Server:
    """A trackd that keeps its address when it is started again."""

    def __init__(self, world, data, *flags, host="127.0.0.1", prefix=(), store=(), web=False):
        """`store` has the flags that say where the store is, if not in `data`. With `web`, it has
        a page at `self.page`."""
        self.web = "127.0.0.1:0" if web else None
        self.store = store
        self.world, self.data, self.flags, self.prefix = world, data, flags, prefix
        self.address = f"{host}:0"
        self.export, self.log = data / "export", data.with_suffix(".log")
        self.start()

    def start(self):
        command = [
            BIN / "trackd",
            "--data",
            self.data,
            "--listen",
            self.address.removeprefix("tls://"),
        ]
        command += ["--web", self.web] if self.web else []
        with self.log.open("a") as log:
            self.process = self.world.spawn(
                [*self.prefix, *command, *self.store, *self.flags],
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self.banner = "".join(self.process.stdout.readline() for _ in range(3))
        assert self.banner, self.log.read_text()
        self.address = re.search(r"listening on (\S+)", self.banner)[1]
        if self.web:
            self.page = self.process.stdout.readline().split()[-1]
            self.web = re.findall(r"web=(\S+)", self.log.read_text())[-1]

    @property
    def packs(self):
        """The folder that holds them, in whichever form."""
        engines = self.world.engines
        return engines.s3.folder_of(self.store[3]) if engines else self.data / "packs"

    def manage(self, *arguments, code=0):
        """Runs a command of trackd on its store."""
        return self.world.run([BIN / "trackd", *arguments, "--data", self.data, *self.store], code)

    def token(self, name, role, *flags):
        (token,) = self.manage("token", "create", name, "--role", role, *flags).stdout.splitlines()
        return token

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0


class Trainer:
    """A Python process that runs the statements it is given, one at a time."""

    _LOOP = (
        "import json, os, sys, trackd\n"
        "while line := sys.stdin.readline():\n"
        "    result = None\n"
        "    exec(json.loads(line))\n"
        "    os.write(1, json.dumps(result).encode() + b'\\n')\n"  # Which is no console output.
    )

    def __init__(self, world, python=sys.executable, prefix=(), **settings):
        self._stderr = world.new_path("stderr")
        with self._stderr.open("w") as stderr:
            self.process = world.spawn(
                [*prefix, python, "-c", self._LOOP],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                settings=settings,
            )

    def send(self, code):
        self.process.stdin.write(json.dumps(textwrap.dedent(code)) + "\n")
        self.process.stdin.flush()

    def do(self, code):
        self.send(code)
        answer = self.process.stdout.readline()
        assert answer, f"the trainer died:\n{self.stderr}"
        return json.loads(answer)

    def ask(self, expression):
        return self.do(f"result = {expression}")

    def exit(self):
        self.process.stdin.close()
        return self.process.wait(90)

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def stderr(self):
        return self._stderr.read_text()


class World:
    """A folder with a home, a spool and a project, and the processes that run in it."""

    def __init__(self, folder, engines=None):
        """With `engines`, servers keep their stores there."""
        self.engines = engines
        self.folder = Path(folder)
        self.work = self.folder / "work"
        self.spool = self.folder / "spool"
        self.work.mkdir()
        self.environment = clean_environment() | {
            "XDG_DATA_HOME": str(self.folder / "share"),
            "XDG_CACHE_HOME": str(self.folder / "cache"),
            "XDG_CONFIG_HOME": str(self.folder / "config"),
            "TRACKD_SPOOL": str(self.spool),
            "TRACKD_PROJECT": "p",
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        }
        if engines:
            self.environment |= engines.s3.environment
        self._processes = []
        self._servers = []
        self._paths = 0

    def new_path(self, stem):
        self._paths += 1
        return self.folder / f"{stem}-{self._paths}"

    def another(self):
        """An empty world in a folder of this one, for a `with` block."""
        folder = self.new_path("world")
        folder.mkdir()
        return contextlib.closing(World(folder, self.engines))

    def _options(self, settings):
        merged = self.environment | (settings or {})
        environment = {name: str(value) for name, value in merged.items() if value is not None}
        return {"env": environment, "cwd": self.work, "text": True, "errors": "replace"}

    def spawn(self, command, settings=None, **options):
        self._processes.append(subprocess.Popen(command, **self._options(settings) | options))
        return self._processes[-1]

    def run(self, command, code=0, settings=None, **options):
        options = {"timeout": 180} | self._options(settings) | options
        done = subprocess.run(command, capture_output=True, **options)
        assert code is None or done.returncode == code, done.stdout + done.stderr
        return done

    def serve(self, *flags, data=None, **options):
        """Starts a server. The first becomes the one that everything here uses."""
        if self.engines and "store" not in options:
            options["store"] = self.engines.new_store()
        server = Server(self, data or self.new_path("data"), *flags, **options)
        self._servers.append(server)
        self.environment.setdefault("TRACKD_SERVER", server.address)
        return server

    def python(self, script, code=0, **settings):
        source = "import os, sys, trackd\n" + textwrap.dedent(script)
        return self.run([sys.executable, "-c", source], code, settings)

    def trainer(self, init=None, **options):
        """Starts a Trainer, in which `exp` is trackd.init(<init>)."""
        trainer = Trainer(self, **options)
        if init is not None:
            trainer.do(f"exp = trackd.init({init})")
        return trainer

    def board(self, logdir, loader, *flags):
        return start_board(self, logdir, loader, *flags)

    def track(self, *arguments, code=0, **settings):
        return self.run([BIN / "track", *map(str, arguments)], code, settings)

    def on_terminal(
        self, *arguments, program=(BIN / "track",), columns=100, typed="", after="", **settings
    ):
        """Runs `track` or another program on a terminal, and returns all that it showed."""
        ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (30, columns))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        settings = {"TERM": "xterm", "NO_COLOR": None} | settings
        process = self.spawn([*program, *arguments], settings, **streams)
        os.close(theirs)
        shown = b""
        while after.encode() not in shown:
            shown += os.read(ours, 1 << 16)
        os.write(ours, typed.encode())
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 1 << 16):
                shown += piece
        os.close(ours)
        process.wait()
        return shown.decode().replace("\r\n", "\n")

    def connect(self, **options):
        """A client in this process."""
        return trackd.connect(self.environment["TRACKD_SERVER"], **options)

    def json(self, *arguments, **settings):
        def refuse(constant):
            raise ValueError(f"{constant} is not JSON")

        return json.loads(
            self.track(*arguments, "--json", **settings).stdout, parse_constant=refuse
        )

    def show(self, experiment):
        return self.json("show", experiment)

    def steps(self, experiment):
        """Those of its complete checkpoints."""
        return [checkpoint["step"] for checkpoint in self.show(experiment)["checkpoints"]]

    def status(self, experiment):
        return {e["name"]: e["status"] for e in self.json("ls")}.get(experiment)

    def curve(self, experiment, tag, *flags):
        """The (step, value) pairs of a series, or None if there is none yet."""
        done = self.track("scalars", experiment, tag, "--json", *flags, code=None)
        if done.returncode != 0:
            return None
        return [(point["step"], point["value"]) for point in json.loads(done.stdout)]

    def fill(self, experiments, params, metrics, points, attempts=1):
        """Stores finished experiments with params p0, p1, ... and metrics m0, m1, ..."""
        counts = map(str, (experiments, params, metrics, points, attempts))
        filling = self.spawn([BIN / "fill_store", self.environment["TRACKD_SERVER"], *counts])
        assert filling.wait() == 0

    def count_rows(self, rows):
        server, query = self._servers[0], f"SELECT count(*) FROM {rows}"
        if self.engines:
            return int(self.engines.postgres.sql(server.store[1], query))
        database = server.data / "metadata.db"
        with contextlib.closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as reader:
            return reader.execute(query).fetchone()[0]

    def count_tiles(self):
        """Of the finest level, in the first server."""
        return self.count_rows("tiles WHERE level = 0")

    def count_unsummarized(self):
        """How many experiments the first server has yet to sum up for searches."""
        return self.count_rows("experiments WHERE summarized = 0")

    def count_uncompacted(self):
        """How many batches of points and pieces of logs the first server has yet to compact."""
        return self.count_rows("tails") + self.count_rows("extents WHERE digest IS NULL")

    def daemons(self, word):
        """The pids of the agents ("agent") or servers ("--data") that work in this folder."""
        pids = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                words = (process / "cmdline").read_text(errors="replace").split("\0")
                if words[1:2] == [word] and words[2].startswith(f"{self.folder}/"):
                    pids.append(int(process.name))
        return pids

    def helpers(self):
        """The pids of the helpers that processes of this world have started."""
        pids = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (process / "cmdline").read_bytes().split(b"\0")[1:2] != [b"helper"]:
                    continue
                if f"TRACKD_SPOOL={self.spool}\0".encode() in (process / "environ").read_bytes():
                    pids.append(int(process.name))
        return pids

    def kill_agents(self):
        for pid in self.daemons("agent"):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not self.daemons("agent"))

    def close(self):
        for process in reversed(self._processes):
            process.kill()
            process.wait()
            for stream in filter(None, (process.stdin, process.stdout, process.stderr)):
                with contextlib.suppress(BrokenPipeError):
                    stream.close()
        self.kill_agents()
        for pid in self.daemons("--data"):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
