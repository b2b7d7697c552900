"""Models are read exactly or refused by name, and one that is too large gets a bracket."""

import numpy as np
import pytest
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import robustcheck as rc
from robustcheck._cases.small_models import Region, draw_model, draw_points, shapes_of
from robustcheck._claims.model_questions import EVERYWHERE, MODELS

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, Y = np.random.default_rng(0).normal(size=(12, 2)), np.arange(12) % 3


class Contrary(DecisionTreeClassifier):
    def predict(self, X):
        return 2 - super().predict(X)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (MLPClassifier(2, activation="tanh", max_iter=1), "activation='tanh'"),
        (KNeighborsClassifier(3), "n_neighbors=3"),
        (KNeighborsClassifier(1, metric="cosine"), "cosine"),
        (HistGradientBoostingClassifier(max_iter=1), "HistGradientBoostingClassifier"),
        (GradientBoostingClassifier(n_estimators=1, init=LogisticRegression()), "init="),
        (make_pipeline(StandardScaler(), LogisticRegression()), "Pipeline"),
        (Contrary(), "Contrary, a subclass"),
    ],
)
def test_other_models_are_refused_by_name(model, message):
    with pytest.raises(rc.InvalidArgument, match=message):
        rc.robust_radius(model.fit(X, Y), X, Y)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": RandomForestClassifier()}, "not fitted"),
        ({"X": X[:, :1]}, "model takes 2"),
        ({"y": Y + 1}, r"y\[2\] is 3"),
        ({"y": Y[1:]}, "one label for each"),
        ({"norm": 3}, "norm has 3"),
        ({"box": (1, 0)}, "low <= high"),
        ({"box": (0, 1)}, "outside box"),
    ],
)
def test_bad_arguments_are_refused(changes, message):
    given = {"model": DecisionTreeClassifier().fit(X, Y), "X": X, "y": Y}
    with pytest.raises(rc.InvalidArgument, match=message):
        rc.robust_radius(**given | changes)


@pytest.mark.parametrize(
    "model", [LogisticRegression(), MLPClassifier(3, solver="lbfgs", max_iter=20, random_state=0)]
)
def test_scikit_learns_own_predict_turns_at_the_radius(model):
    names = model.fit(X, np.array(list("abc"))[Y]).predict(X[:3])
    found = rc.robust_radius(model, X[:3], names)
    assert (model.predict(found.witnesses) != names).all()
    assert (model.predict(X[:3] + 0.99 * (found.witnesses - X[:3])) == names).all()
    np.testing.assert_allclose(found.lower, found.upper, rtol=0.01)


def test_a_network_past_the_budget_gets_a_bracket():
    rng = np.random.default_rng(0)
    layers = [(rng.normal(size=shape), np.zeros(shape[0])) for shape in [(200, 50), (200, 200)]]
    layers.append((np.array([np.zeros(200), rng.normal(size=200)]), np.array([2e3, 0])))
    x = np.zeros((1, 50))
    found = rc.robust_radius(layers, x, [0])
    assert 0 < found.lower[0] < found.upper[0] / 2 < np.inf
    ball = rc.WInf(1.1 * found.lower[0])
    with pytest.warns(UserWarning, match="between 0 and 1"):
        loss = rc.robust_loss(rc.Sample(x, [0]), layers, ball, task="classification")
    assert (loss.lower, loss, loss.upper) == (0, 1, 1)


@pytest.mark.parametrize("kind", MODELS["trees"])
def test_the_trees_that_a_certifier_gets_predict_as_ours_do(kind):
    rng, region = np.random.default_rng(0), Region(0, 1)
    for n, shape in enumerate(shapes_of(kind)):
        model = draw_model(kind, shape, 3, 2 + n % 2, 2, region, rng)
        points = draw_points(model, "on-a-grid", 1, region, EVERYWHERE, rng)
        scores = np.sort(model.form().scores(points))
        points = points[scores[:, -1] - scores[:, -2] > 1e-9]
        np.testing.assert_equal(model.maker()().predict(points), model.form().predict(points))


def test_a_torch_sequential_is_read_and_nothing_else_is():
    torch = pytest.importorskip("torch")
    nn = torch.nn

    class Hidden(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.last = nn.Linear(2, 3), nn.Linear(3, 3)

        def forward(self, x):
            return self.last(torch.relu(self.first(x)))

    torch.manual_seed(0)
    hidden = Hidden().double()
    plain = nn.Sequential(hidden.first, nn.ReLU(), hidden.last)
    layers = [(each.weight.detach().numpy(), each.bias.detach().numpy()) for each in plain[::2]]
    y = hidden(torch.tensor(X)).argmax(dim=1).numpy()
    found = rc.robust_radius(plain, X, y)
    assert np.isfinite(found.upper).any()
    np.testing.assert_allclose(found.upper, rc.robust_radius(layers, X, y).upper, rtol=1e-6)
    (hooked := nn.Linear(2, 3)).register_forward_hook(lambda module, x, out: out.relu())
    refused = {
        "Hidden, whose forward": hidden,
        "a Hidden layer": nn.Sequential(hidden),
        "a Tanh layer": nn.Sequential(hidden.first, nn.Tanh(), hidden.last),
        "forward hook": nn.Sequential(hooked),
    }
    for message, model in refused.items():
        with pytest.raises(rc.InvalidArgument, match=message):
            rc.robust_radius(model, X, y)
