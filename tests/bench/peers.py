"""Other trackers, each in an environment of its own and on loopback."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import textwrap
from pathlib import Path

from harness import wait_until


def program(peer, name="python"):
    return Path(os.environ[f"TRACKD_TEST_{peer.upper()}"]) / "bin" / name


def run_script(world, peer, script, *arguments):
    """Runs Python code that sets `result`, and returns that."""
    source = f"import json, sys, time\n{textwrap.dedent(script)}\nprint(json.dumps(result))"
    command = [program(peer), "-c", source, *map(str, arguments)]
    process = world.spawn(command, {"HOME": world.folder}, stdout=subprocess.PIPE)
    output, _ = process.communicate()
    assert process.returncode == 0
    return json.loads(output.splitlines()[-1])


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def mlflow_server(world):
    """Gives the URL of a server with SQLite and artifacts on the local disk."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = world.folder / "mlflow"
    folder.mkdir(exist_ok=True)
    command = [program("mlflow", "mlflow"), "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--backend-store-uri", f"sqlite:///{folder}/mlflow.db", "--workers", "1"]
    command += ["--artifacts-destination", folder / "artifacts"]
    settings = {"HOME": world.folder, "PATH": f"{program('mlflow').parent}:{os.environ['PATH']}"}
    settings["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = world.spawn(command, settings, start_new_session=True, **quiet)
    try:
        wait_until(lambda: _accepts(port), 180)
        yield f"http://127.0.0.1:{port}"
    finally:
        os.killpg(server.pid, signal.SIGKILL)
