"""The files in deploy/, each with its own tool, and the commands in them with the real programs."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BIN, ROOT, network, wait_until

pytestmark = pytest.mark.heavy

DEPLOY = ROOT / "deploy"


def tool(name):
    return Path(os.environ["TRACKD_TEST_VALIDATORS"]) / "bin" / name


def image_environment():
    (line,) = re.findall("^ENV (.*)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)
    return dict(setting.split("=") for setting in line.split())


def moved(world, text):
    """With the container's folders in the world's."""
    return re.sub(r"^/(var/lib/trackd|tls)", rf"{world.work}/\1", text)


def serve_as_in_the_container(world, settings, token, authority, name):
    with network.hosts(1) as hosts:
        if hosts is None:
            pytest.skip("network namespaces cannot be made here")
        server = world.spawn([*hosts[0], BIN / "trackd"], settings, stdout=subprocess.PIPE)
        assert "tls://0.0.0.0:7878" in server.stdout.readline()
        client = {
            "TRACKD_SERVER": f"tls://{name}:7878",
            "TRACKD_TOKEN": token,
            "TRACKD_CA": authority,
        }
        assert "admin" in world.run([*hosts[0], BIN / "track", "status"], settings=client).stdout
        ui = world.spawn([*hosts[0], BIN / "track", "ui"], client, stdout=subprocess.PIPE)
        assert ui.stdout.readline().startswith(f"https://{name}:7879/?login=")


def test_the_dockerfile(world):
    # The one package that it does not pin is the one that it has just built.
    world.run([tool("hadolint"), "--ignore", "DL3008", DEPLOY / "Dockerfile"])


def test_the_compose_file(world):
    file = DEPLOY / "compose.yaml"
    compose = json.loads(
        world.run([tool("docker-compose"), "-f", file, "config", "--format", "json"]).stdout
    )
    board = compose["services"]["tensorboard"]
    assert [(v["source"], v["read_only"]) for v in board["volumes"]] == [("export", True)]
    assert [port["host_ip"] for port in board["ports"]] == ["127.0.0.1"]

    given = image_environment() | compose["services"]["trackd"]["environment"]
    settings = {name: moved(world, value) for name, value in given.items()}
    for command in re.findall("compose run --rm trackd (.*)", file.read_text()):
        words = [
            moved(world, word)
            for word in shlex.split(command.replace("tracker.example.com", "localhost"))
        ]
        printed = world.run([BIN / "trackd", *words], settings=settings).stdout
    serve_as_in_the_container(
        world, settings, printed.strip(), "var/lib/trackd/tls/ca.crt", "localhost"
    )


def read_pod(world, file):
    """Validates a manifest, and gives its pod and that one's settings."""
    world.run([tool("kubernetes-validate"), "--strict", file])
    to_json = (
        "import json, sys, yaml; print(json.dumps(list(yaml.safe_load_all(open(sys.argv[1])))))"
    )
    pod = json.loads(world.run([tool("python"), "-c", to_json, file]).stdout)[1]["spec"][
        "template"
    ]["spec"]
    given = image_environment() | {e["name"]: e["value"] for e in pod["containers"][0]["env"]}
    settings = {name: moved(world, value) for name, value in given.items()}
    return pod, settings


def make_secret(world):
    world.run([BIN / "trackd", "cert", "tls", "--host", "localhost"])
    for ending in ("crt", "key"):
        (world.work / "tls" / f"server.{ending}").rename(world.work / "tls" / f"tls.{ending}")


def test_the_kubernetes_manifest(world):
    file = DEPLOY / "kubernetes.yaml"
    pod, settings = read_pod(world, file)
    waiting = world.spawn(pod["initContainers"][0]["command"], settings)
    make_secret(world)
    assert waiting.poll() is None
    create = re.search("first-token -- (.*)", file.read_text())[1].split()
    token = world.run(create, settings=settings).stdout.strip()
    assert waiting.wait(60) == 0
    serve_as_in_the_container(world, settings, token, "tls/ca.crt", "localhost")


@pytest.mark.cluster
def test_the_kubernetes_manifest_of_a_cluster(world, engines):
    file = DEPLOY / "cluster" / "kubernetes.yaml"
    _, settings = read_pod(world, file)
    store = dict(zip(("TRACKD_DATABASE", "TRACKD_BLOBS"), engines.new_store()[1::2], strict=True))
    store |= engines.s3.environment
    token = world.run(re.search("(trackd token .*)", file.read_text())[1].split(), 0, store).stdout
    make_secret(world)
    # The engines are on this machine's loopback, so it cannot have a network of its own.
    del settings["TRACKD_LISTEN"]
    world.environment |= (
        settings | store | dict.fromkeys(("TRACKD_METRICS", "TRACKD_WEB"), "127.0.0.1:0")
    )
    address = world.serve().address.replace("127.0.0.1", "localhost")
    client = {"TRACKD_SERVER": address, "TRACKD_TOKEN": token, "TRACKD_CA": "tls/ca.crt"}
    assert "admin" in world.track("status", **client).stdout


@pytest.mark.parametrize("kind", ["plain", "task of an array, with --export=NONE"])
def test_the_slurm_script_requeues_and_resumes(world, server, kind):
    # Stand-ins for SLURM's two commands, which do to the job what those would.
    commands = world.folder / "slurm"
    commands.mkdir()
    exporting = '[ "${SRUN_EXPORT_ENV:-${SLURM_EXPORT_ENV:-ALL}}" = ALL ] || exec env -i "$@"'
    for name, body in {
        "srun": f'echo $$ >task; {exporting}; exec "$@"',
        "scontrol": 'echo "$@" >asked; kill "$(cat task)"',
    }.items():
        (commands / name).write_text(f"#!/bin/sh\n{body}\n")
        (commands / name).chmod(0o755)
    job = {
        "SLURM_JOB_ID": 7,
        "SLURM_JOB_NAME": "train",
        "PATH": f"{commands}:{world.environment['PATH']}",
    }
    python, key, requeued = "python", "train-7", "7"
    if kind != "plain":
        job |= {"SLURM_ARRAY_JOB_ID": 7, "SLURM_ARRAY_TASK_ID": 3, "SLURM_CLUSTER_NAME": "north"}
        job |= {"SLURM_EXPORT_ENV": "NONE", "HOME": None, "PATH": f"{commands}:/usr/bin:/bin"}
        python, key, requeued = sys.executable, "train-north-7", "7_3"
    program = """if True:
        import signal, trackd
        exp = trackd.init()
        last = exp.restore()
        exp.log({"x": 1}, step := last.step + 1 if last else 0)
        open("m", "w").close()
        exp.checkpoint("m")
        last or signal.pause()
    """
    command = ["bash", DEPLOY / "train.sbatch", python, "-c", program]
    first = world.spawn(command, job)
    wait_until(lambda: world.status(key) and world.steps(key))
    first.send_signal(signal.SIGUSR1)
    first.wait(60)
    assert (world.work / "asked").read_text() == f"requeue {requeued}\n"
    assert world.run(command, settings=job | {"SLURM_RESTART_COUNT": 1}).stderr == ""
    assert (world.curve(key, "x"), world.status(key)) == ([(0, 1), (1, 1)], "finished")
