"""How often something is recorded."""

import operator
from typing import NamedTuple, TypeAlias

Frequency: TypeAlias = int | str | None

_UNITS = {
    "s": "step",
    "step": "step",
    "steps": "step",
    "e": "epoch",
    "epoch": "epoch",
    "epochs": "epoch",
}


class Schedule(NamedTuple):
    # "batch", "step", "epoch" or "never".
    unit: str
    period: int = 1

    def is_due_at_step(self, step: int, previous: int | None) -> bool:
        """Also if a multiple of the period was skipped since the previous step."""
        if self.unit != "step":
            return self.unit == "batch"
        return step // self.period != (step - 1 if previous is None else previous) // self.period

    def is_due_after_epoch(self, finished: int) -> bool:
        return self.unit == "epoch" and finished % self.period == 0


def to_schedule(frequency: object) -> Schedule:
    """Raises ValueError for anything but a Frequency."""
    if frequency is None:
        return Schedule("never")
    period, unit = 0, None
    if isinstance(frequency, str):
        if frequency == "batch":
            return Schedule("batch")
        word = frequency.lstrip("0123456789")
        period, unit = int(frequency.removesuffix(word) or 1), _UNITS.get(word)
    elif hasattr(frequency, "__index__") and not isinstance(frequency, bool):
        period, unit = operator.index(frequency), "step"
    if unit is None or period < 1:
        raise ValueError(
            f'the frequency is {frequency!r}; give a number of steps above 0, "batch", "epoch", '
            '"10s" for 10 steps, "5e" for 5 epochs, or None for never'
        )
    return Schedule(unit, period)
