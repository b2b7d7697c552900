"""The certifiers and attacks of the Adversarial Robustness Toolbox, on inputs from 0 to 1."""

import math
from functools import partial

import numpy as np
import torch
from art.attacks import evasion
from art.estimators.certification.deep_z import PytorchDeepZ
from art.estimators.certification.interval import PyTorchIBPClassifier
from art.estimators.classification import PyTorchClassifier, SklearnClassifier
from art.metrics import RobustnessVerificationTreeModelsCliqueMethod

import robustcheck as rc

from . import gate

BOX = (0, 1)


def clique(model, x, label):
    verifier = RobustnessVerificationTreeModelsCliqueMethod(SklearnClassifier(model), verbose=False)
    return verifier.verify(x[None], np.eye(model.n_classes_)[[label]], eps_init=0.25)[0]


class Functional(torch.nn.Module):
    """The same network as a Sequential, with `torch.relu` called in `forward`."""

    def __init__(self, sequential):
        super().__init__()
        for n, layer in enumerate(sequential[::2]):
            self.add_module(f"layer{n}", layer)

    def forward(self, x):
        *hidden, last = self.children()
        for layer in hidden:
            x = torch.relu(layer(x))
        return last(x)


def wrapped(kind, model):
    layers = list(model.children())
    sizes = (layers[0].in_features,), layers[-1].out_features
    return kind(model, torch.nn.CrossEntropyLoss(), *sizes, clip_values=BOX)


def largest(is_certified):
    """Return the largest radius up to 1 that bisection finds certified."""
    low = 0.0
    for step in range(1, 11):
        low += 2**-step * bool(is_certified(low + 2**-step))
    return low


def intervals(model, x, label, form=lambda model: model):
    classifier = wrapped(PyTorchIBPClassifier, form(model))

    def is_certified(radius):
        ends = classifier.predict_intervals(x[None].numpy(), bounds=radius, limits=BOX)
        return classifier.certify(ends, [label])[0]

    return largest(is_certified)


def zonotopes(model, x, label, form=lambda model: model, helper=False):
    classifier, x = wrapped(PytorchDeepZ, form(model)), x.numpy()

    def is_certified(radius):
        low, high = (x - radius).clip(*BOX), (x + radius).clip(*BOX)
        zonotope = (low + high)[None] / 2, np.diag(high - low) / 2
        if helper:
            zonotope = classifier.pre_process(x[None].copy(), radius * np.eye(len(x)))
        return classifier.certify(*zonotope, label)

    return largest(is_certified)


def attack(kind, X, y, model, radius, norm, steps=0):
    settings = {"max_iter": steps, "eps_step": radius / 2, "verbose": False} if steps else {}
    classifier = wrapped(PyTorchClassifier, model)
    attacker = kind(classifier, norm=norm, eps=radius, **settings)
    return attacker.generate(X.numpy(), np.eye(classifier.nb_classes)[y.numpy()])


def on_trees(models, classes):
    claim = rc.Certifies(models, classes=classes, box=BOX)
    return rc.Subject(clique, task="classification", claims=[claim], timeout=60)


def on_networks(fit, claim):
    settings = {"tensors": "torch", "precision": "float32", "timeout": 60}
    return rc.Subject(fit, task="classification", claims=[claim], **settings)


def attacking(kind, **settings):
    """Return it within its limits on any network, and as the worst attack on a halfspace."""
    within = rc.Computes("attack", models="relu", norms=(2, math.inf), box=BOX)
    worst = rc.Computes("attack", classes=2, box=BOX)
    return [on_networks(partial(attack, kind, **settings), claim) for claim in (within, worst)]


CliqueMethod__binary_forest = on_trees("forest", 2)
CliqueMethod__multiclass_forest = on_trees("forest", 3)
CliqueMethod__boosting = on_trees("boosting", 2)

SOUND = rc.Certifies("relu", box=BOX)
PyTorchIBPClassifier__sequential = on_networks(intervals, SOUND)
PyTorchIBPClassifier__functional = on_networks(partial(intervals, form=Functional), SOUND)
PytorchDeepZ__sequential = on_networks(zonotopes, SOUND)
PytorchDeepZ__functional = on_networks(partial(zonotopes, form=Functional), SOUND)
PytorchDeepZ__pre_process = on_networks(partial(zonotopes, helper=True), SOUND)

FastGradientMethod, FastGradientMethod__linear = attacking(evasion.FastGradientMethod)
ProjectedGradientDescent, ProjectedGradientDescent__linear = attacking(
    evasion.ProjectedGradientDescent, steps=5
)
MomentumIterativeMethod, MomentumIterativeMethod__linear = attacking(
    evasion.MomentumIterativeMethod, steps=5
)

test_gate = gate(globals())
