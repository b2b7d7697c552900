import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


def pytest_collection_finish():
    # The arrays are small, and the tests already run one to a core.
    threadpool_limits(1)


@pytest.fixture
def registries():
    """Forget whatever the test registers."""
    from robustcheck import _registry, extend  # noqa: F401 (it creates the registries)
    from robustcheck._cases import memo

    before = {kind: dict(added) for kind, added in _registry.additions().items()}
    yield
    _registry.adopt(before)
    memo.forget()


@pytest.fixture
def trusted(monkeypatch):
    """Fit in this process, which spares the tests of a claim a third of their time."""
    from tests import inline, running

    monkeypatch.setattr(running, "Worker", inline.InlineWorker)
