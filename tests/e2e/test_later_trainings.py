"""The decisions by which a logger or callback tells its trainings apart."""

import pytest

from trackd.integrations.trainings import Training, later_arguments


@pytest.mark.parametrize(
    ("first_step", "last_step", "step", "is_its_own"),
    [
        (None, 0, 5, False),
        (0, 8, 0, False),
        (0, 8, 4, True),
        (0, 8, 8, True),
        (0, 8, 9, False),
        (100, 108, 100, False),
    ],
)
def test_a_state_is_a_trainings_own_after_its_start(first_step, last_step, step, is_its_own):
    assert Training(None, first_step, last_step).has_reached(step) == is_its_own


def test_a_later_identity_follows_from_the_first():
    first = "1" * 32
    assert later_arguments({"key": "a", "id": first}, first, 2) == {"key": "a#2"}
    assert later_arguments({"name": "a", "id": first}, None, 2) == {"name": "a"}
    ids = [later_arguments({}, *given)["id"] for given in [(first, 2), (first, 3), ("2" * 32, 2)]]
    assert len({first, *ids}) == 4
    assert later_arguments({}, first, 2) == {"id": ids[0]}
