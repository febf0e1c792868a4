"""Training on several hosts, one server, one live TensorBoard."""

import re
import sys

import pytest

from harness import BIN, ROOT, eventually, network
from harness.board import LOADERS


def test_three_hosts_grow_in_a_tensorboard_that_was_started_first(world):
    with network.hosts(4) as hosts:
        if hosts:
            server = world.serve("--insecure", host=network.SERVER_IP, prefix=hosts[0])
        else:
            server, hosts = world.serve(), [()] * 4
        boards = [world.board(server.export, loader) for loader in LOADERS]
        runs = {
            "p/big": 'key="big", rank=0',
            "p/big/rank-1": 'key="big", rank=1',
            "p/small": '"small"',
        }
        trainers = {
            run: world.trainer(init, prefix=host, TRACKD_SPOOL=world.new_path("spool"))
            for (run, init), host in zip(runs.items(), hosts[1:], strict=True)
        }

        for end in (10, 20, 30):
            for number, trainer in enumerate(trainers.values()):
                trainer.do(f"""
                    for step in range({end - 10}, {end}):
                        exp.log({{"loss": step + {number}}}, step=step, mode="train")
                    exp.log({{"loss": -step - {number}}}, step=step, mode="eval")
                """)
            for board in boards:
                for number, run in enumerate(runs):
                    train = [(step, step + number) for step in range(end)]
                    evals = [(step, -step - number) for step in range(9, end, 10)]
                    eventually(lambda b=board, r=run: b.curve(f"{r}/train", "loss"), train)
                    eventually(lambda b=board, r=run: b.curve(f"{r}/eval", "loss"), evals)

        assert [(t.exit(), t.stderr) for t in trainers.values()] == [(0, "")] * 3
        expected = sorted(f"{run}/{mode}" for run in runs for mode in ("train", "eval"))
        assert [board.runs() for board in boards] == [expected] * 2


@pytest.mark.parametrize(
    "module", ["tensorboardX", pytest.param("torch.utils.tensorboard", marks=pytest.mark.heavy)]
)
def test_a_summary_writer_shows_live_and_stays_out_of_checkpoints(world, boards, module, request):
    python = (
        request.getfixturevalue("torch_bin") / "python" if "torch" in module else sys.executable
    )
    trainer = world.trainer('"sw", logs_path="out/tb"', python=python)
    trainer.do(f"""
        import numpy
        from {module} import SummaryWriter
        writer = SummaryWriter("out/tb/train")
        open("out/model.bin", "wb").write(bytes(1000))
    """)
    for end in (100, 200):
        trainer.do(f"""
            for step in range({end - 100}, {end}):
                writer.add_scalar("loss", step / 2, step)
            writer.add_histogram("weights", numpy.arange(100), step)
            writer.add_image("sample", numpy.random.rand(3, 64, 64), step)
            writer.add_text("note", "so far so good", step)
            writer.close()
            exp.checkpoint("out", step=step)
        """)
        for board in boards:
            expected = [(step, step / 2) for step in range(end)]
            eventually(lambda b=board: b.curve("p/sw/train", "loss"), expected)

    assert trainer.exit() == 0
    assert [(c["file_count"], c["size"]) for c in world.show("sw")["checkpoints"]] == [
        (1, 1000)
    ] * 2
    for board in boards:
        counts = {("scalars", "loss"): 200, ("histograms", "weights"): 2, ("images", "sample"): 2}
        counts["text", "note/text_summary"] = 2
        eventually(
            lambda b=board: {(k[0], k[2]): len(v) for k, v in b.everything("p/sw").items()}, counts
        )


def test_the_python_example_learns_and_resumes(world, server):
    command = [sys.executable, ROOT / "client/examples/train.py"]
    world.run([*command, "--die-at", "550"], code=-9)
    world.run(command)
    accuracy = world.curve("spirals", "accuracy", "--mode", "eval")
    assert [step for step, _ in accuracy] == list(range(0, 1001, 20))
    assert accuracy[0][1] < 0.7 < 0.9 < accuracy[-1][1]


def test_the_cpp_example_learns(world, server):
    world.run([BIN / "example_train"])
    assert world.curve("line", "slope", "--mode", "train")[-1] == (199, pytest.approx(3, abs=0.2))
    shown = world.show("line")
    assert (shown["status"], shown["params"]) == ("finished", {"lr": 0.05, "steps": 200})
    assert [checkpoint["step"] for checkpoint in shown["checkpoints"]] == [199]


def test_a_new_rank_of_the_example_starts_from_the_checkpoint_of_another(world, server):
    command = [sys.executable, ROOT / "client/examples/train.py", "--steps"]
    for rank, steps in enumerate(["200", "210"]):
        world.run([*command, steps], settings={"RANK": str(rank), "WORLD_SIZE": str(rank + 1)})
    points = world.curve("spirals", "loss", "--mode", "train", "--rank", "1")
    assert [step for step, _ in points] == list(range(201, 211))


def test_the_demo_runs(world):
    demo = [sys.executable, ROOT / "client/examples/demo.py", "--exit", "--port", "0"]
    output = world.run(demo, settings={"TMPDIR": world.folder}).stdout
    for name in ("two-ranks", "preempted", "fork", "lr0.3-seed2"):
        assert re.search(rf" {name} +finished", output), name
    assert re.search(r"The web page is at http://127.0.0.1:\d+/projects/demo", output)
