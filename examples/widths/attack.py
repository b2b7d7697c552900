"""An attack that adapts: it goes to both sides, as far out as the last fit was wide."""

import numpy as np

from robustcheck.extend import Attack, register


def chase(scene):
    sides = (-1.0) ** np.arange(len(scene.victims))[:, None]
    width = scene.unit
    for _ in range(4):
        feedback = yield scene.corrupted(scene.centre + sides * min(3 * width, scene.distance))
        if not isinstance(feedback.model, np.ndarray):
            return
        width = abs(feedback.model).max()


register(Attack("widths.chase", {"unlabelled"}, chase))
