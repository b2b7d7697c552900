import contextlib
import tempfile

import psutil
import pytest

from robustcheck._engine.worker import forking
from tests.engine.workers import ends


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Fail any test that leaves a process or a temporary file behind."""
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    before = set(psutil.Process().children(recursive=True))
    yield folder
    for process in set(psutil.Process().children(recursive=True)) - before:
        with contextlib.suppress(psutil.Error):
            assert "resource_tracker" in " ".join(process.cmdline()) or ends(process)
    assert not list(folder.iterdir())


@pytest.fixture
def afresh(monkeypatch):
    """Start workers as on macOS and Windows."""
    monkeypatch.setattr(forking, "can_fork", lambda: False)
