"""Tiny trainings on the real Lightning."""

import pytest

from harness.trainings import in_order, only_experiment, points

pytestmark = pytest.mark.heavy

LIGHTNING = """
    import lightning, torch
    from lightning.pytorch.callbacks import ModelCheckpoint
    from lightning.fabric.strategies.launchers.subprocess_script import _ChildProcessObserver
    from trackd.lightning import TrackdLogger

    # Every 5 s, it would kill rank 0 if rank 1 has been the quicker to exit.
    _ChildProcessObserver.run = lambda self: None

    class Model(lightning.LightningModule):
        def __init__(self, lr, dies_at):
            super().__init__()
            self.save_hyperparameters("lr")
            self.dies_at, self.layer = dies_at, torch.nn.Linear(2, 1)

        def training_step(self, batch, index):
            if self.global_step == self.dies_at:
                raise RuntimeError("preempted")
            self.log("resumed", float(self.dies_at < 0))
            self.logger.experiment.log_text("rank", str(self.global_rank), self.global_step)
            return self.layer(batch).square().mean()

        def validation_step(self, batch, index):
            self.log("val_loss", float(abs(self.current_epoch - 1)), sync_dist=True)

        def test_step(self, batch, index):
            self.log("test_loss", 7.0, sync_dist=True)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), self.hparams.lr)

    if __name__ == "__main__":
        strategy, dies_at, key = sys.argv[1], int(sys.argv[2]), sys.argv[3] or None
        logger = TrackdLogger(name="a", key=key)
        saving = [ModelCheckpoint(monitor="val_loss", save_last=True),
                  ModelCheckpoint(every_n_train_steps=5, save_weights_only=True)]
        trainer = lightning.Trainer(
            logger=logger, callbacks=saving, max_epochs=3, log_every_n_steps=1,
            accelerator="cpu", devices=2, strategy=strategy)
        data = torch.utils.data.DataLoader(torch.rand(8, 2))
        model = Model(0.1, dies_at)
        trainer.fit(model, data, data, ckpt_path=logger.restore())
        trainer.test(model, data)
        if strategy == "ddp_spawn":
            lightning.Trainer(logger=logger, accelerator="cpu").validate(model, data)
"""


def test_lightning_under_ddp_and_on_resume(world, train):
    train(LIGHTNING, "ddp", "6", "a", code=1)
    assert (world.status("a"), world.steps("a")) == ("failed", [4, 5])
    assert "RuntimeError: preempted" in world.track("logs", "a").stdout
    for saved in list(world.work.rglob("*.ckpt")):
        saved.unlink()

    assert "trackd:" not in train(LIGHTNING, "ddp", "-1", "a").stderr
    stored = only_experiment(world)
    assert (stored.status, stored.params, stored.metric("test_loss")) == (
        "finished",
        {"lr": 0.1},
        7,
    )
    assert world.curve("a", "resumed") == [(step, step >= 4) for step in range(12)]
    assert stored.values("rank").values == ["0"] * 12
    assert world.steps("a") == [4, 5, 5, 8, 10]
    assert (stored.checkpoint("best").step, stored.checkpoint("best").metrics) == (
        8,
        {"val_loss": 0},
    )


def test_lightning_with_spawned_ranks_and_no_key(world, train):
    train(LIGHTNING, "ddp_spawn", "-1", "")
    stored = only_experiment(world)
    assert (stored.status, stored.metric("test_loss")) == ("finished", 7)
    assert len(stored.scalars("resumed")) == 12
    assert (len(stored.scalars("val_loss")), len(stored.scalars("val_loss", "validate"))) == (3, 1)
    assert world.steps("a") == [4, 5, 8, 10]


NET = """
    import lightning, signal, time, torch
    from lightning.pytorch.callbacks import ModelCheckpoint, OnExceptionCheckpoint
    from lightning.pytorch.demos.boring_classes import BoringModel
    from trackd.lightning import TrackdLogger

    class Net(BoringModel):
        def __init__(self, mark: int = 0, stops_at: int = -1):
            super().__init__()
            self.save_hyperparameters("mark")
            self.stops_at, self.stop = stops_at, lambda: os.kill(os.getpid(), signal.SIGTERM)

        def on_train_batch_start(self, batch, index):
            self.log("mark", float(self.hparams.mark))
            if self.global_step == self.stops_at:
                self.stop()

        def validation_step(self, batch, index):
            self.log("batch", float(self.current_epoch), on_step=True, on_epoch=False)
            self.log("val_loss", float(self.current_epoch))

        def test_step(self, batch, index):
            self.log("test_mark", float(self.hparams.mark))

    def trainer(logger, max_epochs=1, **options):
        return lightning.Trainer(
            logger=logger, max_epochs=max_epochs, accelerator="cpu", log_every_n_steps=1,
            limit_train_batches=2, limit_val_batches=2, limit_test_batches=1,
            enable_progress_bar=False, enable_model_summary=False, **options)
"""


def marks(world, project):
    """For each experiment, its status and the values of its curve."""
    return [(e.status, list(e.scalars("mark").values)) for e in in_order(world, project)]


def test_each_training_of_one_logger_is_an_experiment(world, train):
    script = """
    import optuna, pickle
    from lightning.pytorch.tuner import Tuner

    logger, nets = TrackdLogger(name="a", project="folds", labels=["cv"]), [Net(0), Net(1)]
    logger.log_hyperparams({"data": "digits"})
    for fold, net in enumerate(nets):
        logger.log_hyperparams({"fold": fold})
        trainer(logger, enable_autolog_hparams=False).fit(net)
        logger.log_hyperparams({"score": fold})
    for net in nets:
        trainer(logger, enable_autolog_hparams=False).test(net)

    for requeued in (False, True):
        logger = TrackdLogger(key="a", project="requeued")
        for mark in range(2):
            trainer(logger, 1 + requeued).fit(Net(mark + 10 * requeued), ckpt_path=logger.restore())

    logger, net = TrackdLogger(project="stages"), Net(0)
    net.lr = 0.1
    first = trainer(logger)
    Tuner(first).lr_find(net, num_training=2)
    first.fit(net)
    first.fit_loop.max_epochs = 2
    first.fit(net)
    pretrained = first.checkpoint_callback.best_model_path
    trainer(logger, 3).fit(Net(1), ckpt_path=pretrained)

    with trackd.init("a", project="given", params={"data": "digits"}) as exp:
        logger = TrackdLogger(exp)
        for mark in range(2):
            trainer(logger, 3).fit(Net(mark), ckpt_path=pretrained)

    copied = pickle.dumps(TrackdLogger(project="copies", params={"f": lambda: 0}))
    for mark in range(2):
        trainer(pickle.loads(copied)).fit(Net(mark))

    def objective(trial):
        net = Net(trial.number, stops_at=1 if trial.number < 2 else -1)
        def stop():
            raise [optuna.TrialPruned, ValueError][trial.number]
        net.stop = stop
        trainer(logger).fit(net, ckpt_path=logger.restore())
        return 0
    logger = TrackdLogger(project="search")
    optuna.create_study().optimize(objective, n_trials=3, catch=[ValueError])

    fabric = lightning.Fabric(accelerator="cpu", loggers=TrackdLogger(project="fabric"))
    for mark in range(2):
        fabric.logger.log_graph(torch.nn.Linear(1, 1))
        for step in range(2):
            fabric.log("mark", mark, step)
        fabric.logger.finalize("success")
        fabric.log("test_mark", mark, 0)
    """
    assert "trackd:" not in train(NET + script).stderr
    for project in ("folds", "given", "copies", "fabric"):
        assert marks(world, project) == [("finished", [0, 0]), ("finished", [1, 1])], project
    for fold, found in enumerate(in_order(world, "folds")):
        assert (found.name, found.labels, found.metric("test_mark")) == ("a", ["cv"], fold)
        assert found.params == {"data": "digits", "fold": fold, "score": fold}
        assert [checkpoint.step for checkpoint in found.checkpoints()] == [2]
    assert [e.params["data"] for e in in_order(world, "given")] == ["digits"] * 2
    assert [e.metric("test_mark") for e in in_order(world, "fabric")] == [0, 1]
    assert marks(world, "requeued") == [("finished", [0, 0, 10, 10]), ("finished", [1, 1, 11, 11])]
    assert [e.key for e in in_order(world, "requeued")] == ["a", "a#2"]
    assert marks(world, "stages") == [("finished", [0, 0, 0, 0, 1, 1])]
    assert marks(world, "search") == [("finished", [0]), ("failed", [1]), ("finished", [2, 2])]
    assert [e.labels for e in in_order(world, "search")] == [["pruned"], [], []]


def test_late_checkpoints_are_stored_and_resumed_from(world, train):
    script = """
    import contextlib, shutil
    from lightning.pytorch.plugins.io import AsyncCheckpointIO, TorchCheckpointIO

    class SlowDisk(TorchCheckpointIO):
        def save_checkpoint(self, *arguments, **options):
            time.sleep(0.2)
            super().save_checkpoint(*arguments, **options)

    for name, saving in [("replaced", ModelCheckpoint(filename="m", enable_version_counter=False)),
                         ("removed", ModelCheckpoint(save_last=True))]:
        trainer(TrackdLogger(name=name), 3, callbacks=[saving],
                plugins=[AsyncCheckpointIO(SlowDisk())]).fit(Net())

    with trackd.init("given") as exp, contextlib.suppress(SystemExit):
        saving = ModelCheckpoint(save_on_exception=True)
        trainer(TrackdLogger(exp), 3, callbacks=[saving]).fit(Net(stops_at=2))

    def job(logger):
        saving = [ModelCheckpoint("out", monitor="val_loss"), OnExceptionCheckpoint("out")]
        return trainer(logger, 4, callbacks=saving)

    logger = TrackdLogger(key="job")
    with contextlib.suppress(SystemExit):
        job(logger).fit(Net(0, stops_at=4))
    trainer(logger).test(Net())
    print("after SIGTERM", trackd.connect().experiment("job").status)
    shutil.rmtree("out")
    logger = TrackdLogger(key="job")
    resumed = job(logger)
    resumed.fit(Net(1), ckpt_path=logger.restore())
    resumed.test(ckpt_path="best")

    logger = TrackdLogger(name="one step")
    for name in "abc":
        resumed.save_checkpoint(f"step/{name}.ckpt", weights_only=name != "b")
    logger.experiment.checkpoint("step")
    assert logger.restore() == os.path.abspath("step/b.ckpt")

    for name in ("replaced", "removed", "given", "job"):
        stored = trackd.connect().experiment(name).checkpoints()
        print(name, [(c.step, torch.load(c.open(), weights_only=False)["global_step"])
                     for c in stored])
    """
    done = train(NET + script)
    assert "trackd:" not in done.stderr
    assert "after SIGTERM failed" in done.stdout
    assert done.stdout.splitlines()[-4:] == [
        "replaced [(2, 2), (4, 4), (6, 6)]",
        "removed [(2, 2), (4, 4), (6, 6)]",
        "given [(2, 2), (3, 3)]",
        "job [(2, 2), (5, 5)]",
    ]
    assert (world.status("given"), world.status("job")) == ("failed", "finished")
    job = world.connect().experiment("job")
    assert points(job, "batch", "") == [(step, step // 2) for step in range(8)]


def test_a_logger_from_a_config_file_has_a_folder_of_its_own(world, train):
    (world.work / "job.yaml").write_text("""
        trainer:
          accelerator: cpu
          max_steps: 2
          limit_val_batches: 0
          log_every_n_steps: 1
          default_root_dir: root
          logger:
            class_path: trackd.lightning.TrackdLogger
            init_args: {key: "007", labels: [x, y], params: {data: {size: 3}}, keep_last: 1}
    """)
    script = """
    import fsspec, hydra
    from lightning.pytorch.cli import LightningCLI

    for key in ("007", "007", "008"):
        cli = LightningCLI(Net, args=["fit", "-c", "job.yaml", f"--trainer.logger.key={key}"])
        print(os.path.relpath(cli.trainer.log_dir), sorted(os.listdir(cli.trainer.log_dir)))

    config = {"_target_": "trackd.lightning.TrackdLogger", "name": "remote", "labels": ["x"],
              "params": {"depth": 3}, "save_dir": "memory://bucket/logs"}
    remote = trainer(hydra.utils.instantiate(config))
    remote.fit(Net())
    print(remote.log_dir)
    """
    done = train(NET + script)
    assert "trackd:" not in done.stderr
    first, second, remote = in_order(world)
    assert (first.key, first.labels, first.params["data"]) == ("007", ["x", "y"], {"size": 3})
    assert [line for line in done.stdout.splitlines() if "/trackd/" in line] == [
        f"root/trackd/{first.id[:8]} ['checkpoints', 'config.yaml']",
        f"root/trackd/{first.id[:8]} ['checkpoints', 'config-2.yaml', 'config.yaml']",
        f"root/trackd/{second.id[:8]} ['checkpoints', 'config.yaml']",
        f"memory://bucket/logs/trackd/{remote.id[:8]}",
    ]
    assert (remote.labels, remote.params["depth"]) == (["x"], 3)
    assert remote.checkpoint().external_uri.startswith("memory://bucket/logs/trackd/")
    assert not list(world.work.glob("memory*"))


def test_folds_under_ddp_and_the_packages_other_name(world, train):
    script = """
    from lightning_fabric.strategies.launchers.subprocess_script import _ChildProcessObserver
    _ChildProcessObserver.run = lambda self: None

    logger = TrackdLogger(name="a")
    for mark in range(2):
        trainer(logger, devices=2, strategy="ddp").fit(Net(mark), ckpt_path=logger.restore())
    """
    net = NET.replace("import lightning,", "import pytorch_lightning as lightning,")
    done = train(net.replace("lightning.pytorch", "pytorch_lightning") + script)
    assert "trackd:" not in done.stderr
    assert marks(world, None) == [("finished", [0, 0]), ("finished", [1, 1])]
