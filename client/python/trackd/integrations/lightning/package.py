"""Lightning comes under two names, whose classes do not mix. This takes the one that is in use."""

import importlib.util
import sys
from typing import TYPE_CHECKING

if (
    TYPE_CHECKING
    or "lightning" in sys.modules
    or ("pytorch_lightning" not in sys.modules and importlib.util.find_spec("lightning"))
):
    from lightning.fabric.utilities.cloud_io import get_filesystem
    from lightning.pytorch import Callback
    from lightning.pytorch.loggers.logger import Logger, rank_zero_experiment
    from lightning.pytorch.utilities import rank_zero_only
else:
    from lightning_fabric.utilities.cloud_io import get_filesystem
    from pytorch_lightning import Callback
    from pytorch_lightning.loggers.logger import Logger, rank_zero_experiment
    from pytorch_lightning.utilities import rank_zero_only

__all__ = ["Callback", "Logger", "get_filesystem", "rank_zero_experiment", "rank_zero_only"]
