"""The findings in the Adversarial Robustness Toolbox, shown with nothing but the library."""

import numpy as np
import pytest

pytest.importorskip("art")

import torch
from art.attacks import evasion
from art.estimators.certification.deep_z import PytorchDeepZ
from art.estimators.certification.interval import PyTorchIBPClassifier
from art.estimators.classification import PyTorchClassifier, SklearnClassifier
from art.metrics import RobustnessVerificationTreeModelsCliqueMethod
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier

pytestmark = pytest.mark.filterwarnings("ignore:\\sThis estimator does not support")
GRID = np.linspace(0, 1, 101)[:, None]


def assert_unsound(model, x, other):
    label, turned = model.predict([[x], [other]])
    verifier = RobustnessVerificationTreeModelsCliqueMethod(SklearnClassifier(model), verbose=False)
    radius, _ = verifier.verify(np.array([[x]]), np.eye(model.n_classes_)[[label]], eps_init=0.25)
    assert label != turned
    assert radius > 2 * abs(other - x)
    return radius


def test_cliques_certify_every_radius_for_label_1_of_a_binary_forest():
    forest = RandomForestClassifier(3, random_state=0).fit(GRID, 1 * (GRID[:, 0] > 0.5))
    assert assert_unsound(forest, 0.55, 0.45) == 1


def test_cliques_rescale_the_leaves_of_a_forest():
    X, y = np.random.default_rng(5).random((30, 1)), np.arange(30) % 3
    forest = RandomForestClassifier(3, max_depth=2, random_state=5).fit(X, y)
    others = GRID[forest.predict(GRID) != forest.predict([[0.5]]), 0]
    assert_unsound(forest, 0.5, others[np.abs(others - 0.5).argmin()])
    first_tree = SklearnClassifier(forest).get_trees()[:3]
    shares = np.array([[leaf.value for leaf in each.leaf_nodes] for each in first_tree])
    np.testing.assert_allclose(np.linalg.norm(shares, axis=0), 1)
    assert shares.sum(axis=0).max() > 1.3


def test_cliques_leave_out_the_prior_of_boosting():
    x, turn = GRID[:, 0], np.arange(len(GRID))
    # In the middle, label 1 is more common than on the whole, and still a minority.
    y = 1 * ((x > 0.9) | ((x > 0.5) & (turn % 5 < 2)))
    boosted = GradientBoostingClassifier(n_estimators=1, max_depth=2, learning_rate=1).fit(GRID, y)
    assert_unsound(boosted, 0.95, 0.85)
    assert boosted.estimators_[0, 0].predict([[0.85]]) > 0 > boosted.decision_function([[0.85]])


def linear(W, b):
    layer = torch.nn.Linear(len(W[0]), len(W))
    layer.load_state_dict({"weight": torch.tensor(W), "bias": torch.tensor(b)})
    return layer


def wrapped(kind, model):
    return kind(model, torch.nn.CrossEntropyLoss(), (1,), 2, clip_values=(0, 1))


class Functional(torch.nn.Module):
    """The scores are 0.125 and max(0, x - 0.5), to which a dead unit would add x - 2."""

    def __init__(self):
        super().__init__()
        self.first = linear([[1.0], [1.0]], [-0.5, -2.0])
        self.last = linear([[0.0, 0.0], [1.0, 1.0]], [0.125, 0.0])

    def forward(self, x):
        return self.last(torch.relu(self.first(x)))


def test_an_activation_in_forward_is_dropped():
    def certified(model):
        x = np.float32([[0.5]])
        bounds = wrapped(PyTorchIBPClassifier, model)
        ends = bounds.predict_intervals(x, bounds=0.25)
        zonotopes = wrapped(PytorchDeepZ, model)
        return bounds.certify(ends, [0])[0], zonotopes.certify(x, np.array([[0.25]]), 0)

    model = Functional()
    assert model(torch.tensor([[0.5], [0.7]])).argmax(dim=1).tolist() == [0, 1]
    assert certified(model) == (True, True)
    listed = torch.nn.Sequential(model.first, torch.nn.ReLU(), model.last)
    assert certified(listed) == (False, False)


def test_pre_process_raises_near_the_ends_of_the_range():
    classifier = wrapped(PytorchDeepZ, torch.nn.Sequential(linear([[1.0], [0.0]], [0.0, 0.0])))
    classifier.pre_process(np.array([[0.5]]), np.array([[0.25]]))
    with pytest.raises(ValueError, match="with a sequence"):
        classifier.pre_process(np.array([[0.125]]), np.array([[0.25]]))


@pytest.mark.parametrize(
    "name", ["FastGradientMethod", "ProjectedGradientDescent", "MomentumIterativeMethod"]
)
def test_gradient_attacks_stall_on_saturated_scores(name):
    def moved(slope):
        model = torch.nn.Sequential(linear([[-slope], [slope]], [slope / 2, -slope / 2]))
        attack = getattr(evasion, name)(wrapped(PyTorchClassifier, model), eps=0.5)
        return attack.generate(np.float32([[0.25]]), np.eye(2)[[0]]).item()

    assert (moved(1.0), moved(400.0)) == (0.75, 0.25)
