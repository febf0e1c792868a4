"""A logger for PyTorch Lightning and Fabric.

logger = TrackdLogger(key="resnet")
Trainer(logger=logger).fit(model, ckpt_path=logger.restore())
"""

from trackd.integrations.lightning.logger import TrackdLogger

__all__ = ["TrackdLogger"]
