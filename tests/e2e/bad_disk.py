"""Kills the product, or fills its disk, at its Nth write to a file: see bad_disk.c."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from product import Outcome, Product

KILLED = -9


@dataclass(frozen=True)
class BadDisk:
    library: Path

    @classmethod
    def build(cls, folder: Path) -> "BadDisk":
        library = folder / "bad_disk.so"
        source = Path(__file__).with_suffix(".c")
        subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source], check=True)
        return cls(library)

    def run(self, product: Product, *arguments: object, file: str, at: int, fills: bool = False) -> Outcome:
        sanitizer = product.environment.get("ASAN_OPTIONS", "")
        env = {
            "LD_PRELOAD": str(self.library),
            "ASAN_OPTIONS": f"{sanitizer}:verify_asan_link_order=0",
            "BAD_DISK_FILE": file,
            "BAD_DISK_AT": str(at),
            **({"BAD_DISK_FILLS": "1"} if fills else {}),
        }
        with product.start(*arguments, env=env) as process:
            stdout, stderr = process.communicate()
        return Outcome(process.returncode, stdout, stderr)
