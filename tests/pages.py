"""Runs the examples of a docs page.

A python block whose first line is `# name.py` is written to that file, and the other python
blocks run in order as one program. In a console block each `$` line is a command, and each line
under it must appear in its output, with `...` standing for anything. Other blocks are not run.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def blocks(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run_page(page, folder):
    program = []
    for language, block in blocks(page):
        if language == "console":
            for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
                _run_command(*re.split(r"(?<!\\)\n", step, maxsplit=1), folder)
        elif name := re.match(r"# (\S+\.py)\n", block):
            (folder / name[1]).parent.mkdir(exist_ok=True)
            (folder / name[1]).write_text(block)
        else:
            program.append(block)
    if program:
        (folder / "page.py").write_text("\n".join(program))
        done = _run([sys.executable, "page.py"], folder)
        assert done.returncode == 0, done.stdout


def _run(words, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # A file may be rewritten within the second that its bytecode is stamped with.
    environment = os.environ | {"PATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(
        words,
        cwd=folder,
        env=environment,
        shell=isinstance(words, str),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def _run_command(command, expected, folder):
    done = _run(command, folder)
    assert done.returncode in (0, 1), done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    output = " ".join(done.stdout.split())
    for line in filter(str.strip, expected.splitlines()):
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("..."))
        assert re.search(pattern, output), f"{command}\nlacks: {line}\n{done.stdout}"
