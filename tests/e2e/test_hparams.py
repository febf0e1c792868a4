import tensorboardX.summary
from tensorboard.compat.proto.summary_pb2 import Summary

from harness import eventually
from harness.events import append, event, header, scalars, write


def row(params, metrics, status="SUCCESS"):
    return {"params": params, "metrics": metrics, "status": [f"STATUS_{status}"]}


def own_records(params):
    """What a SummaryWriter's add_hparams writes, the experiment record included."""
    summaries = tensorboardX.summary.hparams(params, {"loss": 0})
    return b"".join(event(summary=Summary.FromString(s.SerializeToString())) for s in summaries)


def expect_table(boards, table):
    for board in boards:
        eventually(board.hparams, table)


def test_an_ordinary_experiment_adds_no_run_and_no_card(world, boards):
    world.python("""
        a = trackd.init("a", params={"lr": 1})
        a.flush()
        a.update({"depth": 2})
        a.log({"loss": 0.75})
        a.log({"loss": 0.5})
        modes = trackd.init("modes", params={"lr": 4})
        modes.log({"loss": 1}, mode="train")
        modes.log({"acc": 2}, mode="eval")
        trackd.init("bare").log({"loss": 1}, mode="eval")
        trackd.init("b", params={"lr": 2, "wd": None, "net": {"act": "relu", "sizes": [1, 2]}})
        trackd.init("c", params={"lr": 3, "wd": 0.5, "amp": True}).fail()
    """)
    expect_table(
        boards,
        {
            "p/a": row({"lr": 1, "depth": 2}, {"loss": 0.5}),
            "p/modes": row({"lr": 4}, {"train/loss": 1, "eval/acc": 2}),
            "p/b": row({"lr": 2, "net.act": "relu", "net.sizes": "[1,2]"}, {}),
            "p/c": row({"lr": 3, "wd": 0.5, "amp": True}, {}, "FAILURE"),
        },
    )
    columns = boards[0].get("plugin/hparams/experiment", {"experimentName": ""})["hparamInfos"]
    assert {c["name"]: c["type"] for c in columns}["wd"] == "DATA_TYPE_FLOAT64"
    runs = ["p/a", "p/b", "p/bare/eval", "p/c", "p/modes", "p/modes/eval", "p/modes/train"]
    for board in boards:
        eventually(board.runs, runs)
        assert {tag for _, tag in board.tags("scalars")} == {"loss", "acc"}


def test_the_row_follows_ranks_a_kill_and_a_resumption(world, server, boards):
    # This one does not see the folder go away.
    slow = world.board(server.export, "python", "--reload_interval", "12")
    world.python('trackd.init(key="a", rank=1).log({"own": 3}, step=0)')
    trainer = world.trainer('key="a", params={"lr": 1}')
    trainer.do("exp.log({'loss': 2}, step=0)")
    metrics = {"loss": 2, "rank-1/own": 3}
    expect_table(boards, {"p/a": row({"lr": 1}, metrics, "UNKNOWN")})
    trainer.kill()
    expect_table(boards, {"p/a": row({"lr": 1}, metrics, "FAILURE")})

    eventually(lambda: slow.curve("p/a", "loss"), [(0, 2)])
    world.python('trackd.init(key="a", params={"new": 4}).log({"loss": 1}, step=1)')
    expect_table(boards, {"p/a": row({"lr": 1, "new": 4}, metrics | {"loss": 1})})
    for board in (*boards, slow):
        eventually(lambda b=board: b.curve("p/a", "loss"), [(0, 2), (1, 1)])
        eventually(board.runs, ["p/a", "p/a/rank-1"])


def test_params_that_keep_changing_get_a_run_of_their_own(world, server):
    board = world.board(server.export, "rust")
    trainer = world.trainer('"a"')

    def table():
        trainer.do("exp.log({'loss': 1})")
        return board.hparams()

    for epoch in range(5):
        trainer.do(f"exp.update({{'epoch': {epoch}}})")
        shown = ({"loss": 1}, "UNKNOWN") if epoch < 3 else ({"final/loss": 1}, "RUNNING")
        eventually(table, {"p/a": row({"epoch": epoch}, *shown)})


def test_a_step_that_outgrows_32_bits_does_not_break_the_table(world, boards):
    trainer = world.trainer('"a", params={"lr": 1}')
    trainer.do("exp.log({'loss': 2}, step=2**30)")
    expect_table(boards, {"p/a": row({"lr": 1}, {"loss": 2}, "UNKNOWN")})
    trainer.do("exp.log({'loss': 1}, step=2**31)")
    expect_table(boards, {"p/a": row({"lr": 1}, {"final/loss": 1}, "RUNNING")})


def test_records_at_the_top_of_a_log_folder_join_the_params(world, boards):
    for name in ("alone", "joined"):
        records = own_records({"depth": 7, "lr": 0})
        write(world.work / name / "tfevents", header() + records + scalars([1], 0.5))
    world.python("""
        trackd.init("alone", logs_path="alone").fail()
        trackd.init("joined", logs_path="joined", params={"lr": 1}).fail()
    """)
    expect_table(
        boards,
        {
            "p/alone": row({"depth": 7, "lr": 0}, {"loss": 0.5}),
            "p/joined": row({"depth": 7, "lr": 1}, {"loss": 0.5}, "FAILURE"),
        },
    )


def test_later_params_statuses_and_token_counts_as_steps(world, boards):
    trainer = world.trainer('key="a", params={"lr": 1}')
    trainer.do("exp.log({'loss': 2}, step=2**40)")
    expect_table(boards, {"p/a": row({"lr": 1}, {"final/loss": 2}, "RUNNING")})
    trainer.exit()
    world.python('trackd.init(key="a", params={"lr": 3, "new": 4}).log({"loss": 1}, step=2**41)')
    expect_table(boards, {"p/a": row({"lr": 3, "new": 4}, {"final/loss": 1})})
    eventually(lambda: [b.curve("p/a", "loss") for b in boards], [[(2**40, 2), (2**41, 1)]] * 2)


def test_folders_with_their_own_records_stand_beside_the_others(world, boards):
    file = world.work / "tb/trial/tfevents"
    write(file, header() + own_records({"depth": 7}) + scalars([1], 0.5))
    world.track("import", "tb", "--name", "own")
    world.python('trackd.init("a", params={"lr": 1})')
    ours = {"p/a": row({"lr": 1}, {})}
    expect_table(boards, ours | {"p/own/trial": row({"depth": 7}, {"loss": 0.5})})

    append(file, scalars([2**31], 0.25))
    world.track("import", "tb", "--name", "own")
    expect_table(boards, ours | {"p/own/trial": row({"depth": 7}, {"final/loss": 0.25})})
    for board in boards:
        eventually(lambda b=board: b.curve("p/own/trial", "loss"), [(1, 0.5), (2**31, 0.25)])
