import json
import math
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from harness import files_in
from harness.world import World

pytestmark = pytest.mark.heavy

TRAIN = """
import os, sys, keepsake
lr = float(sys.argv[1])
params = {"lr": lr, "net": {"layers": [1, 2]}, "wd": None, "cap": float("inf"), "who": "ü"}
experiment = keepsake.init(path=".", params=params)
os.makedirs("out", exist_ok=True)
for step, loss in enumerate([3 * lr, lr, float("nan")]):
    open("out/modèle.pt", "w").write(f"{lr} {step}")
    metrics = {"val_loss": loss, "sample": "text"}
    experiment.checkpoint("out", step * 10, metrics, ("val_loss", "minimize"))
experiment.checkpoint(step=30, metrics={"val_loss": 9})
experiment.stop()
"""


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A project folder in which the real Keepsake has run twice."""
    world = World(tmp_path_factory.mktemp("keepsake"))
    (world.work / "keepsake.yaml").write_text('repository: "file://.keepsake"')
    (world.work / "train.py").write_text(TRAIN)
    python = Path(os.environ["TRACKD_TEST_KEEPSAKE"]) / "bin/python"
    for lr in ("0.5", "0.125"):
        world.run([python, "train.py", lr], settings={"HOME": world.folder})
        shutil.rmtree(world.work / "out")
    return world.work


def described(project):
    return [json.loads(p.read_text()) for p in project.glob(".keepsake/metadata/experiments/*")]


def test_a_repository_is_imported_whole_and_once(world, server, written):
    for _ in range(2):
        assert "not numbers" in world.track("import", written).stderr
    assert len(world.json("ls")) == 2
    for original in described(written):
        experiment = world.connect().experiment(original["id"][:7])
        lr = original["params"]["lr"]
        assert experiment.params == original["params"] | {"cap": "Infinity"}
        assert (experiment.command, experiment.user) == (f"train.py {lr}", original["user"])
        assert list(experiment.scalars("val_loss").steps) == [0, 10, 20, 30]
        assert math.isnan(experiment.checkpoint(20).metrics["val_loss"])
        assert json.load(experiment.open("keepsake.json")) == original
        (provenance,) = experiment.describe()["provenance"]
        assert provenance["python"] == original["python_version"]
        assert provenance["packages"] == original["python_packages"]

        ours, theirs = world.new_path("ours"), world.new_path("theirs")
        world.track("checkout", experiment.id, "--best", "-o", ours)
        keepsake = Path(os.environ["TRACKD_TEST_KEEPSAKE"]) / "bin/keepsake"
        best = original["checkpoints"][1]["id"][:7]
        world.run(
            [keepsake, "checkout", best, "-o", theirs], 0, {"HOME": world.folder}, cwd=written
        )
        assert files_in(ours) == files_in(theirs)
        assert files_in(ours)["out/modèle.pt"] == f"{lr} 1".encode()
        assert world.connect().checkpoint(best).step == 10
    assert [e["params"]["lr"] for e in world.json("ls", "-f", "val_loss.best<0.2")] == [0.125]

    world.track("import", written / ".keepsake", "--project", "again")
    assert len(world.connect(project="again").experiments()[0].checkpoints()) == 4


def test_damage_costs_only_what_is_damaged(world, server, written):
    project = shutil.copytree(written, world.work / "copy")
    first = described(project)[0]
    cut, escaping, removed = (
        project / f".keepsake/checkpoints/{c['id']}.tar.gz" for c in first["checkpoints"][:3]
    )
    cut.write_bytes(cut.read_bytes()[:60])
    with tarfile.open(escaping, "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("id/../../../canary"))
    removed.unlink()
    (project / ".keepsake/metadata/experiments/broken.json").write_text("{")
    said = world.track("import", project, code=1).stderr
    assert all(name in said for name in (cut.name, escaping.name, removed.name, "broken.json"))
    assert len(world.json("ls")) == 2
    assert world.steps(first["id"][:7]) == [30]

    world.track("import", written)
    assert world.steps(first["id"][:7]) == [0, 10, 20, 30]
