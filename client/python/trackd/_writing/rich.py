"""The methods of Experiment for values that are not scalars."""

from __future__ import annotations

import operator
from _collections_abc import Sequence

from trackd import _native
from trackd._extras import require
from trackd._values import to_step, to_text, to_time, warn
from trackd._writing.arrays import to_array, to_caption, to_file, to_image_file, to_labels
from trackd._writing.tables import to_table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# The tag, the step, the mode and the wall time.
Place = tuple[str, int | None, str, float | None]


class RichLogging:
    """Each method takes arrays of NumPy, PyTorch, JAX, TensorFlow, Keras or MXNet, or lists.

    A value is as safe as a scalar, and a wrong one only warns. The default step is the last one
    logged, or the next if the tag already has a value there. Texts, images, sounds and videos that
    are given the same step are all kept; of other values, the later replaces the earlier.
    `wall_time` is as for `log`.
    """

    _native: _native.Experiment

    def log_histogram(
        self,
        tag: str,
        values: Any,
        step: int | None = None,
        mode: str | None = None,
        *,
        bins: int | Sequence[float] = 64,
        wall_time: float | None = None,
    ) -> None:
        """Logs a histogram of the finite `values`. `bins` is a number of buckets, or the edges."""

        def log(place: Place) -> None:
            array = to_array(values)
            if isinstance(bins, Sequence) or len(getattr(bins, "shape", ())) > 0:
                counts, edges = require("numpy").histogram(array, to_array(bins))
                self._native.log_buckets(place, to_array(edges), to_array(counts))
                if not require("numpy").isfinite(array).all():
                    warn(f"{tag!r} has values that are not finite, which its histogram leaves out")
            else:
                self._native.log_histogram(place, array, operator.index(bins))

        self._log_value(tag, step, mode, wall_time, log)

    def log_buckets(
        self,
        tag: str,
        edges: Any,
        counts: Any,
        step: int | None = None,
        mode: str | None = None,
        *,
        wall_time: float | None = None,
    ) -> None:
        """Logs a histogram that is already counted, with one more edge than counts."""
        self._log_value(
            tag,
            step,
            mode,
            wall_time,
            lambda at: self._native.log_buckets(at, to_array(edges), to_array(counts)),
        )

    def log_image(
        self,
        tag: str,
        image: Any,
        step: int | None = None,
        mode: str | None = None,
        *,
        caption: str | None = None,
        layout: str | None = None,
        range: tuple[float, float] | None = None,
        wall_time: float | None = None,
    ) -> None:
        """Logs an array, a PIL image, a matplotlib figure, or a PNG, JPEG or GIF file or its bytes.

        Args:
            caption: read back as `Image.caption`. TensorBoard does not show it.
            layout: a letter for each axis: H, W, and maybe C for 1 to 4 channels and N for a batch,
                which becomes a grid. By default the first of HW, HWC, CHW, NHWC, NCHW and NHW that
                fits.
            range: the values for black and white. By default 0 to 1 for floats and 0 to 255 for
                integers. If a pixel is outside that range, the image's own range is used.
        """

        def log(place: Place) -> None:
            text = to_caption(caption, image)
            if (contents := to_image_file(image)) is not None:
                self._native.log_image_file(place, contents, text)
            else:
                limits = None if range is None else (float(range[0]), float(range[1]))
                self._native.log_image(place, to_array(image), layout or "", limits, text)

        self._log_value(tag, step, mode, wall_time, log)

    def log_video(
        self,
        tag: str,
        video: Any,
        step: int | None = None,
        mode: str | None = None,
        *,
        caption: str | None = None,
        wall_time: float | None = None,
    ) -> None:
        """Logs a video file, given as its path or its bytes, and stores it as it is.

        It is read back as a `trackd.Video`. TensorBoard has no tab for it.
        """

        def log(place: Place) -> None:
            if (contents := to_file(video)) is None:
                kind = type(video).__name__
                raise TypeError(f"give the path or the bytes of a video file, not this {kind}")
            self._native.log_video(place, contents, to_caption(caption, video))

        self._log_value(tag, step, mode, wall_time, log)

    def log_table(
        self,
        tag: str,
        rows: Any = None,
        step: int | None = None,
        mode: str | None = None,
        *,
        columns: Sequence[str] | None = None,
        wall_time: float | None = None,
    ) -> None:
        """Logs a table, which is read back as a DataFrame. TensorBoard shows its start as text.

        Args:
            rows: a list of rows, or a pandas DataFrame. A cell is a number, a bool, text, None or
                an image (an array of pixels, a PIL image, a matplotlib figure or a `trackd.Image`).
                A DataFrame's index is stored only if it has a name.
            columns: a distinct name for each column. For a DataFrame, the columns to log; by
                default all of them.
        """
        self._log_value(
            tag,
            step,
            mode,
            wall_time,
            lambda at: self._native.log_table(at, *to_table(rows, columns)),
        )

    def log_text(
        self,
        tag: str,
        text: str,
        step: int | None = None,
        mode: str | None = None,
        *,
        wall_time: float | None = None,
    ) -> None:
        """Logs text, which TensorBoard shows as Markdown."""
        self._log_value(
            tag, step, mode, wall_time, lambda at: self._native.log_text(at, to_text(text))
        )

    def log_audio(
        self,
        tag: str,
        samples: Any,
        step: int | None = None,
        mode: str | None = None,
        *,
        sample_rate: int = 44100,
        wall_time: float | None = None,
    ) -> None:
        """Logs audio as floats from -1 to 1, or int16. In 2-D, the shorter axis is the channel."""
        self._log_value(
            tag,
            step,
            mode,
            wall_time,
            lambda at: self._native.log_audio(at, to_array(samples), int(sample_rate)),
        )

    def log_embedding(
        self,
        tag: str,
        vectors: Any,
        step: int | None = None,
        mode: str | None = None,
        *,
        labels: Any = None,
        label_names: Sequence[str] | None = None,
        images: Any = None,
        layout: str | None = None,
        wall_time: float | None = None,
    ) -> None:
        """Logs points for TensorBoard's projector.

        Args:
            vectors: a row for each point.
            labels: one label per point, one row of labels per point, or a dict of columns.
            label_names: the column names, if `labels` has one row per point.
            images, layout: a batch with a picture for each point, as for `log_image`.
        """

        def log(place: Place) -> None:
            cells, names = to_labels(labels, label_names)
            pictures = None if images is None else to_array(images)
            self._native.log_embedding(
                place, to_array(vectors), cells, names, pictures, layout or ""
            )

        self._log_value(tag, step, mode, wall_time, log)

    def log_pr_curve(
        self,
        tag: str,
        labels: Any,
        predictions: Any,
        step: int | None = None,
        mode: str | None = None,
        *,
        thresholds: int = 127,
        weights: Any = None,
        wall_time: float | None = None,
    ) -> None:
        """Logs a PR curve. Labels other than 0 are positive; predictions are from 0 to 1."""

        def log(place: Place) -> None:
            truths, scores = to_array(labels), to_array(predictions)
            spread = None
            if weights is not None:
                spread = to_array(require("numpy").broadcast_to(to_array(weights), scores.shape))
            self._native.log_pr_curve(place, truths, scores, int(thresholds), spread)

        self._log_value(tag, step, mode, wall_time, log)

    def log_pr_table(
        self,
        tag: str,
        table: Any,
        step: int | None = None,
        mode: str | None = None,
        *,
        wall_time: float | None = None,
    ) -> None:
        """Logs a precomputed PR curve. `table` has one row for each field of `trackd.PrCurve`."""
        self._log_value(
            tag, step, mode, wall_time, lambda at: self._native.log_pr_table(at, to_array(table))
        )

    def log_array(
        self,
        tag: str,
        array: Any,
        step: int | None = None,
        mode: str | None = None,
        *,
        wall_time: float | None = None,
    ) -> None:
        """Logs an array of any shape, bit for bit. TensorBoard has no tab for it."""
        self._log_value(
            tag, step, mode, wall_time, lambda at: self._native.log_array(at, to_array(array))
        )

    def _log_value(
        self,
        tag: str,
        step: int | None,
        mode: str | None,
        wall_time: float | None,
        log: Callable[[Place], None],
    ) -> None:
        try:
            if not isinstance(tag, str):
                warn(f"not logged: give the tag first, not this {type(tag).__name__}")
                return
            log(
                (
                    to_text(tag),
                    to_step(step),
                    "" if mode is None else to_text(mode),
                    to_time(wall_time),
                )
            )
        except Exception as error:
            warn(f"{tag!r} is not logged: {error}")
