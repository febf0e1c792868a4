"""Trains a small network to tell three spirals apart, and tracks it with trackd.

Run it again after an interruption: it resumes from its last checkpoint, and shows one curve.
"""

import argparse
import os
import signal
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import trackd

Array = NDArray[np.float64]
Labels = NDArray[np.int64]
Weights = dict[str, Array]


def spirals(random: np.random.Generator, count: int) -> tuple[Array, Labels]:
    labels = random.integers(3, size=count)
    radius = random.uniform(0.1, 1, count)
    angle = labels * 2 * np.pi / 3 + 5 * radius + random.normal(0, 0.35, count)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1), labels


def new_weights(random: np.random.Generator, width: int) -> Weights:
    return {
        "w1": random.normal(0, 1.5, (2, width)),
        "b1": random.normal(0, 0.5, width),
        "w2": random.normal(0, 0.1, (width, 3)),
    }


def predict(weights: Weights, inputs: Array) -> tuple[Array, Array]:
    """Returns the chance of each class, and the hidden layer."""
    hidden = np.maximum(inputs @ weights["w1"] + weights["b1"], 0)
    scores = hidden @ weights["w2"]
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True), hidden


def evaluate(weights: Weights, inputs: Array, labels: Labels) -> tuple[dict[str, float], Weights]:
    """Returns the metrics, and the gradients of the loss."""
    chances, hidden = predict(weights, inputs)
    truth = np.eye(3)[labels]
    metrics = {
        "loss": -np.log((chances * truth).sum(axis=1)).mean(),
        "accuracy": (chances.argmax(axis=1) == labels).mean(),
    }
    error = (chances - truth) / len(labels)
    back = error @ weights["w2"].T * (hidden > 0)
    return metrics, {"w1": inputs.T @ back, "b1": back.sum(axis=0), "w2": hidden.T @ error}


def draw_regions(weights: Weights) -> Array:
    """Returns a picture of the plane, with a colour for each class."""
    axis = np.linspace(-1, 1, 96)
    chances, _ = predict(weights, np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2))
    colors = np.array([[0.25, 0.56, 0.85], [1, 0.66, 0.05], [0.74, 0.12, 0]])
    picture: Array = np.clip(chances @ colors, 0, 1).reshape(96, 96, 3)
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--key", default="spirals")
    parser.add_argument("--group")
    parser.add_argument("--fork-from", help="a checkpoint to continue from, such as spirals@800")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--lr", type=float, default=0.3)
    parser.add_argument("--width", type=int, default=64)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--pause", type=float, default=0, help="seconds per step, to watch it live")
    parser.add_argument("--die-at", type=int, help="get killed at this step, as by a preemption")
    args = parser.parse_args()

    params = {"lr": args.lr, "width": args.width, "seed": args.seed}
    exp = trackd.init(
        key=args.key, group=args.group, fork_from=args.fork_from, params=params, keep_last=2
    )
    exp.define_metric("accuracy", goal="maximize")

    random = np.random.default_rng([args.seed, exp.rank])
    held_out = spirals(np.random.default_rng(0), 2000)
    weights, start = new_weights(random, args.width), 0
    saved = Path(f"{args.key}-{exp.rank}.npz")
    # A rank that has no checkpoint yet gets another's, whose file has another name.
    if (checkpoint := exp.restore()) and checkpoint.restored_to:
        weights, start = dict(np.load(checkpoint.restored_to)), checkpoint.step + 1

    for step in range(start, args.steps + 1):
        metrics, gradients = evaluate(weights, *spirals(random, 256))
        weights = {name: value - args.lr * gradients[name] for name, value in weights.items()}
        exp.log(metrics, step=step, mode="train")
        if step % 20 == 0:
            metrics, _ = evaluate(weights, *held_out)
            exp.log(metrics, step=step, mode="eval")
            sizes = {f"gradients/{name}": np.linalg.norm(one) for name, one in gradients.items()}
            exp.log(sizes, step=step)
        if step % 200 == 0:
            exp.log_image("regions", draw_regions(weights), step=step)
            exp.log_histogram("weights", weights["w2"], step=step)
            np.savez(saved, allow_pickle=False, **weights)
            exp.checkpoint(saved, metrics=metrics, primary_metric=("accuracy", "maximize"))
        if step == args.die_at:
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(args.pause)


if __name__ == "__main__":
    main()
