"""Tiny trainings on the real Keras."""

import pytest

from harness import wait_until
from harness.trainings import in_order, only_experiment

pytestmark = pytest.mark.heavy


def test_keras_with_a_resume(world, train):
    script = """
        import keras, numpy
        from trackd import measurements
        from trackd.keras import TrackdCallback

        model = keras.Sequential([keras.Input([2]), keras.layers.Dense(1, name="d")], name="m")
        model.compile(keras.optimizers.Adam(0.5), "mse", metrics=["mae"])
        tracking = TrackdCallback(key="a", frequency=2, checkpoint="out/m.keras",
                                  primary_metric=("val_loss", "minimize"))

        def maybe_die(batch, logs):
            if int(model.optimizer.iterations) == int(sys.argv[1]):
                os.kill(os.getpid(), 9)

        x = numpy.ones((10, 2))
        first = tracking.restore(model)
        print("from", first, int(model.optimizer.iterations), flush=True)
        dying = keras.callbacks.LambdaCallback(on_train_batch_end=maybe_die)
        model.fit(x, x[:, :1], batch_size=2, epochs=3, initial_epoch=first, verbose=0,
                  validation_data=(x, x[:, :1]), callbacks=[tracking, dying])
        weights = [measurements.WeightHistograms()]
        trackd.Recorder(tracking.experiment, weights, given=["model"]).end_epoch(15, model=model)
    """
    assert train(script, "9", code=-9).stdout == "from 0 0\n"
    wait_until(lambda: not world.daemons("agent"))
    (world.work / "out" / "m.keras").unlink()
    done = train(script, "-1")
    assert (done.stdout, "trackd:" in done.stderr) == ("from 1 5\n", False)

    stored = only_experiment(world)
    assert list(stored.scalars("loss", "train").steps) == [2, 4, 5, 6, 8, 10, 12, 14, 15]
    assert list(stored.scalars("mae", "validation").steps) == world.steps("a") == [5, 10, 15]
    assert stored.checkpoint("best").metrics["val_loss"] == stored.metric("validation/loss", "min")
    assert (stored.status, stored.params["keras"]["optimizer"]["learning_rate"]) == (
        "finished",
        0.5,
    )
    assert stored.values("weights/m/d/kernel").values[0].counts.sum() == 2


def test_each_model_of_one_callback_is_an_experiment(world, train):
    script = """
        import contextlib, copy, keras, numpy, optuna
        from trackd.keras import TrackdCallback

        x = numpy.ones((4, 2))

        def new_model():
            model = keras.Sequential([keras.Input([2]), keras.layers.Dense(1)])
            model.compile("adam", "mse")
            return model

        def fit(model, *callbacks, **options):
            model.fit(x, x[:, :1], batch_size=2, verbose=0, validation_data=(x, x[:, :1]),
                      callbacks=list(callbacks), **options)

        def raising(error):
            def stop(*_):
                raise error
            return keras.callbacks.LambdaCallback(on_epoch_end=stop)

        tracking = TrackdCallback(key="a", project="folds", checkpoint="m.keras")
        models = [new_model(), new_model()]
        for model in models:
            fit(model, copy.deepcopy(tracking), initial_epoch=tracking.restore(model))
        models[0].compile("sgd", "mse")
        fit(models[0], tracking)
        for model in models:
            model.evaluate(x, x[:, :1], verbose=0, callbacks=[tracking])

        def objective(trial):
            errors = [[raising(optuna.TrialPruned)], [raising(ValueError)], []][trial.number]
            model = new_model()
            fit(model, tracking, *errors, initial_epoch=tracking.restore(model))
            return 0
        tracking = TrackdCallback(project="search", checkpoint="m.keras")
        optuna.create_study().optimize(objective, n_trials=3, catch=[ValueError])

        with contextlib.suppress(ValueError):
            fit(new_model(), TrackdCallback(project="caught", checkpoint="memory://b/m.keras"),
                raising(ValueError))
    """
    train(script)

    def summary(project):
        found = in_order(world, project)
        return [(e.status, e.labels, list(e.scalars("loss", "train").steps)) for e in found]

    assert summary("folds") == [("finished", [], [1, 2, 3, 4]), ("finished", [], [1, 2])]
    assert [list(e.scalars("loss", "test").steps) for e in in_order(world, "folds")] == [[4], [2]]
    assert summary("search") == [
        ("finished", ["pruned"], [1, 2]),
        ("failed", [], [1, 2]),
        ("finished", [], [1, 2]),
    ]
    assert summary("caught") == [("failed", [], [1, 2])]
    assert not list(world.work.glob("memory*"))
