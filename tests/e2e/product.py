"""Runs the built binary as a user would."""

import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("PARITYDRILL", ROOT / "build/paritydrill")).resolve()
FAST_BINARY = Path(os.environ.get("PARITYDRILL_FAST", BINARY)).resolve()

PASS, FAIL, USAGE, INCONCLUSIVE, ENVIRONMENT = range(5)


@dataclass(frozen=True)
class Outcome:
    code: int
    stdout: str
    stderr: str

    @property
    def lines(self) -> list[Any]:
        """Each line of stdout, parsed: the reports of `--json`, or the cells of `batch`."""
        return [json.loads(line) for line in self.stdout.split("\n") if line]

    @property
    def report(self) -> Any:
        assert len(self.lines) == 1, str(self)
        return self.lines[0]

    def expect(self, code: int) -> "Outcome":
        assert self.code == code, str(self)
        return self

    def __str__(self) -> str:
        return f"exit {self.code}\n--- stdout\n{self.stdout[-6000:]}\n--- stderr\n{self.stderr[-6000:]}"


@dataclass(frozen=True)
class Product:
    """The binary, working in one test's own folder."""

    binary: Path
    folder: Path
    environment: Mapping[str, str]

    @property
    def out(self) -> Path:
        return self.folder / "out"

    def __call__(
        self, *arguments: object, stdin: bytes = b"", env: Mapping[str, str] = {}, timeout: float = 300
    ) -> Outcome:
        """Runs with exactly these arguments."""
        done = subprocess.run(
            [self.binary, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            cwd=self.folder,
            env={**self.environment, **env},
            timeout=timeout,
        )
        outcome = Outcome(
            done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
        )
        assert PASS <= outcome.code <= ENVIRONMENT, f"crashed: {outcome}"
        return outcome

    def judge(self, *arguments: object, **options: Any) -> Outcome:
        """Runs a command that writes a packet (`run`, `reconcile`), adding --out and --json."""
        return self(*arguments, "--out", self.out, "--json", **options)

    def start(self, *arguments: object, env: Mapping[str, str] = {}) -> "subprocess.Popen[str]":
        """Starts it without waiting, for a test that sends signals. The caller ends it."""
        return subprocess.Popen(
            [self.binary, *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            cwd=self.folder,
            env={**self.environment, **env},
        )

    def write(self, name: str, content: bytes | str | dict[str, Any] | list[Any]) -> Path:
        """Writes a file in the folder. A dict becomes YAML, and a list JSON Lines."""
        if isinstance(content, dict):
            content = yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
        elif isinstance(content, list):
            content = "".join(json.dumps(item) + "\n" for item in content)
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path
