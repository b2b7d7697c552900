"""Imports ByzFL's aggregators without its package's own __init__, which loads torchvision."""

import importlib
import importlib.util
import sys

if (spec := importlib.util.find_spec("byzfl")) is None:
    raise ModuleNotFoundError("No module named 'byzfl'", name="byzfl")
sys.modules.setdefault("byzfl", importlib.util.module_from_spec(spec))
aggregators = importlib.import_module("byzfl.aggregators")
