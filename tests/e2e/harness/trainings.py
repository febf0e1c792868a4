"""Reads back what a framework's trainings have left."""


def only_experiment(world):
    (experiment,) = world.connect().experiments()
    return experiment


def in_order(world, project=None):
    """The experiments, oldest first."""
    found = world.connect(**({"project": project} if project else {})).experiments()
    return sorted(found, key=lambda experiment: experiment.created_at)


def points(experiment, tag, mode=None):
    series = experiment.scalars(tag, mode)
    return list(zip(series.steps, series.values, strict=True))
