import re

import pytest

from harness import eventually, wait_until


def test_a_folder_is_one_experiment_until_it_is_deleted(world, server):
    script = """
        with trackd.SummaryWriter("runs/a", purge_step={0}) as writer:
            for step in range({0}, 4):
                writer.add_scalar("loss", {0}, step)
        assert "torch" not in sys.modules
    """
    world.python(script.format(0))
    world.python(script.format(2))
    assert world.curve("a", "loss") == [(0, 0), (1, 0), (2, 2), (3, 2)]
    (world.work / "runs").rename(world.work / "old")
    world.python(script.format(3))
    assert world.curve("a", "loss") == [(3, 3)]
    assert [e["status"] for e in world.json("ls")] == ["finished"] * 2


def test_writers_share_an_experiment_by_mode_and_trials_get_their_own(world, server):
    world.python("""
        exp = trackd.init("a")
        for mode in ("train", "eval"):
            with trackd.SummaryWriter(experiment=exp, mode=mode) as writer:
                writer.add_scalar("loss", len(mode), 0)
        sweep = trackd.SummaryWriter("runs/sweep")
        for lr in (1, 2):
            sweep.add_hparams({"lr": lr}, {"acc": lr * 10}, run_name=f"lr{lr}")
    """)
    assert {e.name: (e.params, e.metrics) for e in world.connect().experiments()} == {
        "a": ({}, {"train/loss": 5, "eval/loss": 4}),
        "sweep": ({"lr": 1}, {"hparams/acc": 10}),
        "sweep/lr2": ({"lr": 2}, {"hparams/acc": 20}),
    }


def test_steps_lose_their_fraction_and_texts_at_one_step_stay(world, server):
    done = world.python("""
        import numpy
        with trackd.SummaryWriter("runs/a") as writer:
            for step in (0.5, numpy.float32(1.75), 2):
                writer.add_scalar("loss", step, step)
                writer.add_scalars("pair", {"x": step}, step)
                writer.add_histogram("h", [7, 7], step)
                writer.add_image("i", numpy.zeros((3, 2, 2)), step)
            writer.add_text("t", "one", 2.5)
            writer.add_text("t", "two", 2.5)
    """)
    assert done.stderr == ""
    assert world.curve("a", "loss") == [(0, 0.5), (1, 1.75), (2, 2)]
    stored = world.connect().experiment("a")
    assert list(stored.scalars("pair", "pair_x").steps) == [0, 1, 2]
    assert stored.values("h").steps == stored.values("i").steps == [0, 1, 2]
    assert stored.values("h").values[0].counts.tolist() == [2]
    assert stored.values("t").values == ["one", "two"]


def test_each_trial_of_add_hparams_is_one_experiment(world, server):
    done = world.python("""
        for folder, run in (("dot", "."), ("whole", os.path.abspath("runs/whole")), ("none", None)):
            with trackd.SummaryWriter(f"runs/{folder}") as writer:
                for epoch in range(3):
                    writer.add_hparams({"lr": 1}, {"acc": epoch}, run_name=run, global_step=epoch)
        with trackd.SummaryWriter("runs/named") as writer:
            for epoch in range(2):
                for lr in (1, 2):
                    writer.add_hparams({"lr": lr}, {"acc": lr + epoch}, None, f"lr{lr}", epoch)
        for lr in (1, 2):
            with trackd.SummaryWriter("runs/reopened") as writer:
                writer.add_hparams({"lr": lr}, {"acc": lr}, run_name=f"lr{lr}")
            with trackd.SummaryWriter("runs/rerun") as writer:
                writer.add_scalar("loss", lr, 0)
                writer.add_hparams({"lr": lr}, {"acc": lr})
        with trackd.SummaryWriter("runs/seeds") as writer:
            for acc in (5, 6):
                writer.add_hparams({"lr": 1}, {"acc": acc})
    """)
    assert done.stderr == ""
    found = [
        (re.sub("/[0-9a-f]{8}$", "/*", e.name), e.params["lr"], list(e.curves("acc")[0].values))
        for e in world.connect().experiments()
    ]
    assert sorted(found) == [
        ("dot", 1, [0, 1, 2]),
        ("named", 1, [1, 2]),
        ("named/lr2", 2, [2, 3]),
        ("none", 1, [0, 1, 2]),
        ("reopened", 1, [1]),
        ("reopened/lr2", 2, [2]),
        ("rerun", 2, [2]),
        ("seeds", 1, [5]),
        ("seeds/*", 1, [6]),
        ("whole", 1, [0, 1, 2]),
    ]


def test_a_url_never_becomes_a_folder_and_a_folder_is_made_at_once(world, server):
    done = world.python(
        """
        import pathlib
        for step, url in enumerate(["s3://bucket/a", "s3://bucket/a/", pathlib.Path("s3://bucket/a")]):
            with trackd.SummaryWriter(url) as writer:
                writer.add_scalar("loss", 1, step)
                writer.add_hparams({"lr": 1}, {}, run_name=".")
                assert writer.log_dir.startswith("s3://bucket/a")
        assert os.listdir() == []

        with trackd.SummaryWriter() as writer:
            assert os.path.isdir(writer.log_dir)
        with trackd.SummaryWriter(pathlib.Path("~/logs")) as writer:
            (writer.log_dir / "notes.txt").touch()
        assert os.listdir() == ["runs"]
        """,
        HOME=world.folder,
    )
    assert done.stderr == ""
    assert world.curve("bucket/a", "loss") == [(0, 1), (1, 1), (2, 1)]
    assert (world.folder / "logs" / "notes.txt").exists()


@pytest.mark.heavy
def test_one_changed_import_shows_the_same(world, server, train):
    script = """
        import inspect, torch
        from torch.utils.tensorboard import SummaryWriter
        for name, method in vars(SummaryWriter).items():
            if name in vars(trackd.SummaryWriter) and name.startswith(("add_", "__init__")):
                theirs, ours = (
                    [(p.name, p.default) for p in inspect.signature(f).parameters.values()]
                    for f in (method, getattr(trackd.SummaryWriter, name)))
                assert ours[: len(theirs)] == theirs, name
        methods = [name for name in vars(SummaryWriter) if not name.startswith("_")]
        if sys.argv[1] == "ours":
            from trackd import SummaryWriter

        torch.manual_seed(0)
        writer = SummaryWriter(sys.argv[1])
        assert all(hasattr(writer, name) for name in methods)
        model = torch.nn.Linear(4, 1)
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        x = torch.rand(9, 4)
        writer.add_graph(model, x)
        for step in range(3):
            optimizer.zero_grad()
            loss = model(x).square().mean()
            loss.backward()
            optimizer.step()
            writer.add_scalar("loss", loss.detach(), step)
            writer.add_scalars("both/x", {"sin": step, "cos": -step}, step)
            writer.add_histogram("weight", model.weight, step)
        writer.add_histogram("outlier", torch.cat([x.flatten(), torch.tensor([-1e6])]), 0)
        writer.add_histogram("auto", x, 0, bins="auto")
        writer.add_histogram_raw("raw", 0, 3, 3, 4, 9, [1, 3], [2, 1], 0)
        writer.add_image("image", torch.rand(3, 5, 6) * 2, 1)
        writer.add_images("images", torch.randint(256, (10, 3, 5, 6), dtype=torch.uint8), 1)
        writer.add_image_with_boxes("boxes", torch.zeros(3, 9, 9), torch.tensor([[1, 1, 5, 5]]), 1)
        writer.add_audio("audio", torch.rand(1, 50), 1)
        writer.add_pr_curve("pr", x[:, 0] > 0.5, x[:, 1], 1)
        writer.add_pr_curve_raw("pr_raw", *torch.rand(6, 4).numpy(), 1, num_thresholds=4)
        writer.add_embedding(x, list("abcdefghi"), torch.rand(9, 3, 4, 4), 1)
        writer.add_mesh("mesh", torch.rand(1, 3, 3))
        writer.file_writer.add_summary(torch.utils.tensorboard.summary.scalar("by_hand", 1), 1)
        writer.add_tensor("tensor", x, 1)
        writer.flush()
        writer.close()
        if sys.argv[1] == "ours":
            with SummaryWriter("s3://bucket/remote") as writer:
                writer.add_mesh("mesh", torch.rand(1, 3, 3))
            assert not os.path.exists("s3:")
    """
    world.environment["TMPDIR"] = str(world.folder)
    assert "trackd:" not in train(script, "ours").stderr
    train(script, "theirs")
    world.track("import", "theirs", "--name", "theirs")

    ours, theirs = (world.connect().experiment(name) for name in ("ours", "theirs"))
    assert ours.metrics == theirs.metrics
    assert ours.list_values() == sorted(
        [*theirs.list_values(), ("default", None, 0, "embedding", 1, 1)]
    )

    def both(tag):
        return (experiment.values(tag).values[-1] for experiment in (ours, theirs))

    for tag in ("image", "images", "boxes"):
        mine, other = (image.to_numpy().astype(int) for image in both(tag))
        assert abs(mine - other).max() <= 1  # PyTorch rounds down.
    for tag in ("pr", "pr_raw", "raw", "tensor"):
        mine, other = ([pytest.approx(row.tolist()) for row in value] for value in both(tag))
        assert mine == [row.expected for row in other]

    for tag in ("outlier", "auto"):
        mine, other = both(tag)
        assert mine.counts.tolist() == other.counts.tolist()
        assert mine.edges.tolist() == pytest.approx(other.edges.tolist())

    board = world.board(server.export, "rust")
    wait_until(lambda: board.get("plugin/graphs/info").get("p/ours", {}).get("run_graph"))
    eventually(lambda: ("p/ours", "mesh") in board.tags("mesh"), True)
    eventually(lambda: ("p/bucket_remote", "mesh") in board.tags("mesh"), True)
