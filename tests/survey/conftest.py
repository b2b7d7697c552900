import pytest

from tests.inline import InlineWorker


@pytest.fixture
def inline(monkeypatch):
    """Run an audit's fits in this process."""
    monkeypatch.setattr("robustcheck._audit.Worker", InlineWorker)
