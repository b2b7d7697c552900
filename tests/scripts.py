"""Helpers for the tests of stand-alone scripts."""

import ast
import functools
import runpy
import sys
import types

import numpy as np
import pytest


def as_library(monkeypatch, fit):
    """Publish `fit` as library:fit."""
    function = functools.wraps(fit)(lambda *data, **keywords: fit(*data, **keywords))
    function.__module__, function.__name__ = "library", "fit"
    module = types.ModuleType("library")
    module.fit = function
    monkeypatch.setitem(sys.modules, "library", module)


def status(path):
    with pytest.raises(SystemExit) as stop, np.errstate(all="ignore"):
        runpy.run_path(str(path), run_name="__main__")
    return stop.value.code


def imported(text):
    nodes = list(ast.walk(ast.parse(text)))
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    return {name.partition(".")[0] for name in names}
