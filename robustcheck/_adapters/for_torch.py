"""torch: tensors in and out, and modules as answers."""

import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from robustcheck._arguments import signature_of
from robustcheck._measures.arithmetic import Array


def loaded() -> Any:
    """Return the torch module if something has imported it, or else None."""
    return sys.modules.get("torch")


def wants_tensors(fit: Any) -> bool:
    """Return whether the first parameter of `fit` is annotated as a torch.Tensor."""
    try:
        first = next(iter(signature_of(fit.forward if is_module(fit) else fit).parameters.values()))
    except (TypeError, ValueError, StopIteration):
        return False
    # Annotations may be strings, which name whatever the function's module imported.
    text = str(getattr(first.annotation, "__forward_arg__", first.annotation))
    return bool(re.search(r"\btorch\.Tensor\b", text) or (text == "Tensor" and loaded()))


def is_module(value: Any) -> bool:
    """Return whether `value` is a torch.nn.Module."""
    return loaded() is not None and isinstance(value, loaded().nn.Module)


def as_tensor(array: Array) -> Any:
    """Return a copy of `array` as a tensor. Doubles take torch's default dtype."""
    torch = loaded()
    return torch.tensor(array, dtype=torch.get_default_dtype() if array.dtype == float else None)


def as_sequential(layers: Any) -> Any:
    """Return a list of (W, b) as a Sequential in torch's default dtype."""
    import torch

    modules = []
    for W, b in layers:
        linear = torch.nn.Linear(W.shape[1], W.shape[0])
        linear.load_state_dict({"weight": torch.tensor(W), "bias": torch.tensor(b)})
        modules += [linear, torch.nn.ReLU()]
    return torch.nn.Sequential(*modules[:-1]).eval()


def _for_torch(value: Any) -> Any:
    if isinstance(value, list):
        return as_sequential(value)
    return as_tensor(value) if isinstance(value, np.ndarray) else value


def on_tensors(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function of tensors as one of arrays. What it does to its input is done to those."""

    def wrapper(*data: Array, **keywords: Any) -> Any:
        arrays = {name: each for name, each in keywords.items() if isinstance(each, np.ndarray)}
        first, named = list(map(_for_torch, data)), {k: as_tensor(v) for k, v in arrays.items()}
        answer = function(*first, **keywords | named)
        pairs = zip((*data, *arrays.values()), (*first, *named.values()), strict=True)
        for array, tensor in pairs:
            alike = isinstance(array, np.ndarray) and tensor.shape == array.shape
            if alike and not tensor.equal(as_tensor(array)):
                array[...] = as_arrays(tensor)
        return answer

    return wrapper


def as_arrays(value: Any) -> Any:
    """Return `value` with each tensor in it as an array, whatever its device, dtype and graph."""
    torch = loaded()
    if torch is None:
        return value
    if type(value).__module__ == "torch.return_types":  # such as torch.median(X, dim=0)
        value = getattr(value, "values", getattr(value, "solution", value))
    if isinstance(value, tuple | list):
        return (tuple if isinstance(value, tuple) else list)(map(as_arrays, value))
    if not isinstance(value, torch.Tensor):
        return value
    return (value.cpu().double() if value.is_floating_point() else value).numpy(force=True)


def linear_parts(module: Any, classes: bool) -> Any:
    """Return the weight and bias of a torch.nn.Linear. Two outputs are the logits of -1 and +1."""
    weight, bias = as_arrays(module.weight), as_arrays(module.bias)
    if classes and len(weight) == 2:
        weight, bias = np.diff(weight, axis=0), None if bias is None else np.diff(bias)
    return weight[0] if len(weight) == 1 else weight, bias


def forward(module: Any) -> Callable[[Array], Any]:
    """Return a module, with dropout and the like turned off, as a function of an array."""
    like = next(module.eval().parameters(), loaded().empty(0))
    return lambda X: module(like.new_tensor(X))
