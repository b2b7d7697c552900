import contextlib
import io
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest

LIBRARY = """
import numpy as np
import robustcheck as rc

def average(X, shrink=0):
    return X.mean(axis=0) * (1 - shrink)

def declared(fit, **more):
    more |= {"domain": rc.Domain(max_rows=8, max_dim=1, degenerate=False), "success": 1}
    return rc.Subject(fit, task="mean", claims=[rc.Breakdown(0.3)], **more)

good = declared(lambda X: np.median(X, axis=0), name="good")
bad = declared(average, name="bad")
"""


@dataclass
class Home:
    """A project in the working directory, which is run in this process to spare the imports."""

    path: Path

    def write(self, name, text):
        (self.path / name).parent.mkdir(exist_ok=True)
        (self.path / name).write_text(text)
        return self.path / name

    def forget(self):
        """Unload the project's modules, which a new command would have to find for itself."""
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(self.path)):
                del sys.modules[name]

    def pytest(self, *words, status=0):
        """Return what pytest printed."""
        self.forget()
        output = io.StringIO()
        with (
            mock.patch.object(sys, "path", [str(self.path), *sys.path]),
            contextlib.redirect_stdout(output),
            contextlib.redirect_stderr(output),
        ):
            ended = pytest.main(["--assert=plain", "--capture=sys", *words])
        assert ended == status, output.getvalue()
        return output.getvalue()


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A project with the module `shelf`, and no plugin but ours."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "robustcheck.pytest_plugin")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(sys, "path", list(sys.path))
    made = Home(tmp_path)
    made.write("pyproject.toml", '[tool.robustcheck]\nprofile = "quick"')
    made.write("shelf.py", LIBRARY)
    yield made
    made.forget()
