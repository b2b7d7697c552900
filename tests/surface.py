"""Lists what programs can rely on. After a release: `python -m tests.surface > FILE`."""

import dataclasses
import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import robustcheck as rc
from robustcheck._cli import main

ROOT = Path(__file__).parent.parent


def public_objects():
    for name in rc.__all__:
        value = getattr(rc, name)
        if inspect.ismodule(value):
            yield from ((f"{name}.{each}", getattr(value, each)) for each in value.__all__)
        else:
            yield name, value


def parameters(function):
    """Return each public parameter as [name, kind, default], with None for a required one."""

    def shown(default):
        if dataclasses.is_dataclass(default):
            return type(default).__name__  # its own defaults are listed under its name
        return None if default is inspect.Parameter.empty else repr(default).partition(" at 0x")[0]

    listed = inspect.signature(function).parameters.values()
    return [[p.name, p.kind.name, shown(p.default)] for p in listed if p.name[0] != "_"]


def names():
    found = {}
    for name, value in public_objects():
        if not isinstance(value, type):
            found[name] = parameters(value)
            continue
        ours = [base for base in value.__mro__ if base.__module__.startswith("robustcheck")]
        found[name] = parameters(value.__init__) if dataclasses.is_dataclass(value) else []
        for key, member in (item for base in ours for item in vars(base).items()):
            if key[0] != "_":
                member = getattr(value, key)
                found[f"{name}.{key}"] = parameters(member) if callable(member) else []
    return found


def commands():
    return {
        name: sorted(flag for p in command.params for flag in (*p.opts, *p.secondary_opts))
        for name, command in main.commands.items()
    }


def output(*words):
    command = [sys.executable, "-m", *words]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout


def surface():
    return {
        "names": names(),
        "commands": commands(),
        "pytest flags": re.findall(
            r"^  (--estimator|--robustcheck[\w-]+)", output("pytest", "--help"), re.M
        ),
        "checks": re.findall(r"^([a-z][\w.-]+)  \(", output("robustcheck", "checks"), re.M),
        "pytest ids": re.findall(r".+::.+", output("pytest", "--collect-only", "-q", "properties")),
    }


if __name__ == "__main__":
    print(re.sub(r'(?<=\],) (?=")', "\n", json.dumps(surface())))
