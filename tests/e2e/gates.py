"""Running the gate, and the pipeline file of gate_job.py."""

import shlex
import sys
from pathlib import Path
from typing import Any

from product import PASS, Product
from sales import CONTRACT


def gate_job(*arguments: str) -> dict[str, Any]:
    script = shlex.join([sys.executable, str(Path(__file__).with_name("gate_job.py")), *arguments])
    return {
        "contract": CONTRACT,
        "command": f"exec {script}",
        "ready": {"log": "job is reading"},
        "watermark": {"scope": "min"},
        "drain": {"settle": "200ms"},
    }


def listed(product: Product, pipeline: Path, *flags: object) -> dict[str, str | None]:
    """Each scenario of the gate in order, with the reason why it is left out."""
    lines = product("run", "--pipeline", pipeline, "--list", "--json", *flags).expect(PASS).lines
    return {line["name"]: line["left_out"] for line in lines}
