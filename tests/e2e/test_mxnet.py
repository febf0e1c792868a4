"""The callbacks for MXNet."""

import os
from pathlib import Path

import pytest

from harness import ROOT
from harness.trainings import in_order, only_experiment, points


@pytest.mark.heavy
def test_mxnet(world, server):
    script = """if True:
        import mxnet, numpy, trackd
        from trackd.measurements import GradientHistograms, WeightHistograms
        from trackd.mxnet import TrackdCallbacks

        layer = mxnet.sym.FullyConnected(mxnet.sym.var("data"), num_hidden=2)
        module = mxnet.mod.Module(mxnet.sym.SoftmaxOutput(layer, name="softmax"))
        def batches():
            return mxnet.io.NDArrayIter(numpy.eye(6), numpy.arange(6) % 2, batch_size=2)
        callbacks = TrackdCallbacks(trackd.init("a"), prefix="mlp")
        module.fit(batches(), batches(), num_epoch=2, batch_end_callback=callbacks.batch_end,
                   eval_end_callback=callbacks.eval_end)

        block = mxnet.gluon.nn.Dense(2, in_units=3, prefix="d_")
        block.initialize()
        both = [WeightHistograms(), GradientHistograms()]
        trackd.Recorder(callbacks.experiment, both, given=["model"]).end_epoch(6, model=block)
    """
    python = Path(os.environ["TRACKD_TEST_MXNET"]) / "bin" / "python"
    world.run([python, "-c", script], settings={"PYTHONPATH": ROOT / "build" / "python"})
    stored = only_experiment(world)
    assert list(stored.scalars("mlp-accuracy", "train").steps) == [1, 2, 3, 4, 5, 6]
    assert list(stored.scalars("mlp-accuracy", "eval").steps) == [3, 6]
    for name in ("weights", "gradients"):
        assert stored.values(f"{name}/d_weight").values[0].counts.sum() == 6


def test_each_module_is_an_experiment_and_a_resume_finds_its_step(world, server):
    script = """
        from types import SimpleNamespace
        from trackd.mxnet import TrackdCallbacks

        class Module:
            def fit(self, mark, epochs):
                metric = SimpleNamespace(get_name_value=lambda: [("mark", mark)])
                for epoch in epochs:
                    for nbatch in range(2):
                        callbacks.batch_end(SimpleNamespace(
                            epoch=epoch, nbatch=nbatch, eval_metric=metric, locals=locals()))

        callbacks = TrackdCallbacks(key="a")
    """
    world.python(script + "    Module().fit(0, range(3)); Module().fit(9, range(1))")
    world.python(script + "    Module().fit(1, range(2, 3))")
    world.python(script + "    Module().fit(2, range(3, 4))")
    assert [points(e, "mark", "train") for e in in_order(world)] == [
        list(enumerate([0, 0, 0, 0, 1, 1, 2, 2], start=1)),
        [(1, 9), (2, 9)],
    ]
