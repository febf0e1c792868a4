"""Experiment tracking that never slows, breaks or hangs training.

import trackd

exp = trackd.init(name="resnet", params={"lr": 0.1})
exp.log({"loss": 0.3}, step=10, mode="train")
exp.checkpoint("model.pt", step=10, metrics={"acc": 0.9})
"""

from trackd._experiment import Experiment, init
from trackd._native import VERSION, SetupError

__all__ = ["Experiment", "SetupError", "init"]
__version__ = VERSION
