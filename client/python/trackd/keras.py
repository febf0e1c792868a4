"""A callback for Keras 3, with any backend.

callback = TrackdCallback(key="resnet", checkpoint="model.keras")
model.fit(x, y, epochs=9, initial_epoch=callback.restore(model), callbacks=[callback])
"""

from trackd.integrations.keras import TrackdCallback

__all__ = ["TrackdCallback"]
