"""Callbacks for MXNet's `Module.fit`.

callbacks = TrackdCallbacks(trackd.init("mlp"))
module.fit(..., batch_end_callback=callbacks.batch_end, eval_end_callback=callbacks.eval_end)
"""

from trackd.integrations.mxnet import TrackdCallbacks

__all__ = ["TrackdCallbacks"]
