"""Reads the commands out of a Markdown page, and runs them as a reader would.

Blocks of `sh` and `console` run in order, in one shell and one empty folder. A command that ends in
`# exits N` must give that code, and any other 0. `<!-- not run: reason -->` before a block leaves it out.
A block opened with `yaml file=NAME` (or any other language) is written to that file.
"""

import os
import re
import shlex
import signal
import subprocess
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from product import Product

BLOCK = re.compile(
    r"(?P<excused><!-- not run: .+? -->\s*)?^(?P<indent> *)```(?P<language>\w*)(?: file=(?P<file>\S+))?\n"
    r"(?P<body>(?s:.*?))^(?P=indent)```$",
    re.MULTILINE,
)


@dataclass
class Step:
    command: str
    shown: list[str] = field(default_factory=list)
    """The output that the page shows for it."""

    @property
    def code(self) -> int:
        stated = re.search(r"# exits (\d+)", self.command)
        return int(stated[1]) if stated else 0


def is_whole(command: str) -> bool:
    parsed = subprocess.run(["bash", "-n"], input=command, capture_output=True, text=True)
    return not command.endswith("\\") and parsed.returncode == 0 and not parsed.stderr


def steps_of_block(body: str, prompt: str) -> list[Step]:
    steps: list[Step] = []
    whole = True
    for line in body.splitlines():
        if not whole:
            steps[-1].command += "\n" + line
        elif not line.startswith(prompt):
            steps[-1].shown.append(line)
            continue
        elif line.strip() and not line.startswith("#"):
            steps.append(Step(line.removeprefix(prompt)))
        else:
            continue
        whole = is_whole(steps[-1].command)
    assert whole, f"the shell cannot read: {steps[-1].command}"
    return steps


def steps_of(page: str) -> Iterator[Step]:
    for block in BLOCK.finditer(page):
        body = textwrap.dedent(block["body"])
        if block["file"]:
            name = shlex.quote(block["file"])
            yield Step(f'mkdir -p "$(dirname {name})" && printf %s {shlex.quote(body)} > {name}')
        elif block["language"] in ("sh", "console") and not block["excused"]:
            yield from steps_of_block(body, "$ " if block["language"] == "console" else "")


def follow(page: str, product: Product) -> list[tuple[Step, str]]:
    """Runs the page, and gives each step with what it printed."""
    steps = list(steps_of(page))
    folder, logs, programs = (product.folder / name for name in ("reader", "logs", "bin"))
    for each in (folder, logs, programs):
        each.mkdir()
    (programs / "paritydrill").symlink_to(product.binary)
    script = "set -o pipefail\n" + "".join(
        f"{{ {step.command}\n}} > {logs}/{n}.out 2>&1\n"
        f"echo $? > {logs}/{n}.code; [ $(< {logs}/{n}.code) = {step.code} ] || exit\n"
        for n, step in enumerate(steps)
    )
    with subprocess.Popen(
        ["bash", product.write("page.sh", script)],
        cwd=folder,
        env={**product.environment, "PATH": f"{programs}:{product.environment['PATH']}"},
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    ) as shell:
        try:
            shell.wait(timeout=900)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGTERM)
            product("cluster", "down")
    done = []
    for n, step in enumerate(steps):
        printed = (logs / f"{n}.out").read_text(errors="replace")
        code = int((logs / f"{n}.code").read_text())
        assert code == step.code, f"$ {step.command}\ngave {code}, not {step.code}\n{printed[-4000:]}"
        done.append((step, printed))
    return done


def missing_lines(step: Step, printed: str) -> list[str]:
    """Those that the page shows and the command did not print. `...` stands for anything."""
    patterns = {line: ".*".join(map(re.escape, line.strip().split("..."))) for line in step.shown}
    return [line for line, pattern in patterns.items() if not re.search(f"^ *{pattern} *$", printed, re.M)]
