import os
from pathlib import Path

import pytest

from harness import ROOT, eventually, files_in, size_of, wait_until
from harness.board import LOADERS
from harness.events import flat, header, scalars, write


def test_real_log_folders_show_as_the_originals_do(world, server):
    samples = Path(os.environ.get("TRACKD_TEST_LOGDIRS", ROOT.parent / "shared/logdirs")).resolve()
    if not samples.is_dir():
        pytest.skip("set TRACKD_TEST_LOGDIRS to a folder of real log folders")
    names = sorted(path.name for path in samples.iterdir() if path.is_dir())
    for name in names:
        world.track("import", samples / name, "--name", name)
        world.track("checkout", name, "--logs", "-o", name)
        assert files_in(world.work / name) == files_in(samples / name)

    original = world.board(samples, "rust")
    boards = [world.board(server.export, loader) for loader in LOADERS]
    previous = None
    while (shown := wait_until(original.everything)) != previous:
        previous = shown
    for name in names:
        expected = original.everything(name)
        eventually(lambda n=name: boards[0].everything(f"p/{n}"), expected)
        # The loaders round histograms and times differently, so compare only what both keep.
        eventually(lambda n=name: comparable(boards[1].everything(f"p/{n}")), comparable(expected))
        for (plugin, run, tag), points in expected.items():
            if plugin == "scalars":
                stored = world.curve(name, tag, "--mode", "" if run == "." else run)
                assert stored == [(step, value) for _, step, value in points]


def comparable(shown):
    return {
        key: [point[1] for point in values] if key[0] == "histograms" else values
        for key, values in shown.items()
    }


def test_importing_again_adds_only_what_is_new(world, server):
    file = world.work / "logs/train/events.out.tfevents.1"
    write(file, header() + scalars(range(5), 1))
    first = world.json("import", "logs", "--name", "a")
    assert world.json("import", "logs", "--name", "a") == [first[0] | {"new_bytes": 0}]

    write(file, header() + scalars(range(8), 1))
    assert world.json("import", "logs", "--name", "a")[0]["new_bytes"] < first[0]["new_bytes"]
    assert [(e["name"], e["status"]) for e in world.json("ls")] == [("a", "finished")]
    assert world.curve("a", "loss", "--mode", "train", "--all") == flat(range(8), 1)


def test_a_tree_of_runs_becomes_one_experiment_each(world, server):
    for number in range(3):
        write(world.work / f"runs/r{number}/eval/x.tfevents", header() + scalars([0], number))
    (world.work / "runs/not-a-run").mkdir()
    for _ in range(2):
        world.track("import", "runs", "--each")
    assert sorted(e["name"] for e in world.json("ls")) == ["r0", "r1", "r2"]
    assert world.curve("r2", "loss", "--mode", "eval", "--all") == [(0, 2)]


def test_the_same_logs_are_stored_once(world, server):
    write(world.work / "logs/x.tfevents", header() + scalars([0], 1))
    write(world.work / "logs/trace.bin", os.urandom(3_000_000))
    world.track("import", "logs", "--name", "a")
    world.track("import", "logs", "--name", "b")
    # The end of a file waits in the database until the server packs it.
    wait_until(lambda: size_of(server.packs) > 3_000_000)
    server.stop()
    assert size_of(server.packs) < 3_100_000


def test_a_folder_without_event_files_is_refused(world, server):
    assert "holds no event files" in world.track("import", ".", code=2).stderr
    assert "No such file" in world.track("import", "nowhere", code=3).stderr
    assert world.json("ls") == []
