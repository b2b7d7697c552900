"""A task: how wide each column is."""

import numpy as np

import robustcheck as rc
from robustcheck.extend import Task, register


def read_widths(answer, X, subject):
    widths = np.ravel(answer).astype(float)
    if len(widths) != X.shape[1] or (widths < 0).any():
        raise rc.InvalidArgument("it must hold a width of at least 0 for each column.")
    return widths


def move(clean, start, end, lift):
    return abs(lift(end) - lift(start)).max() / clean.X.std(axis=0).max()


def transformed(widths, transform, lift):
    return lift(abs(transform.matrix)) @ lift(widths)


register(
    Task(
        name="widths.width",
        read_answer=read_widths,
        plain_fit=lambda sample: sample.X.std(axis=0),
        move=move,
        transformed=transformed,
    )
)
