"""An installed paritydrill, tried as a user who is not root and has no checkout."""

import os
import pwd
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def call(*command: object, **options: Any) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return str(done.stdout)


@contextmanager
def public_folder() -> Iterator[Path]:
    """pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


def install_package(package: Path, root: Path) -> Path:
    """Installs it under a root of its own, and gives the prefix. This system must meet its needs."""
    call("apt-get", "install", "--simulate", "--no-install-recommends", package)
    (root / "var/lib/dpkg").mkdir(parents=True)
    forced = "--force-depends,not-root,bad-path"
    call("dpkg", f"--root={root}", f"--log={root}/log", forced, "--install", package)
    return root / "usr"


def try_out(prefix: Path) -> None:
    with public_folder() as home:
        environment = {"HOME": str(home), "PATH": f"{prefix}/bin:/usr/bin:/bin"}
        options: dict[str, Any] = {"cwd": home, "env": environment}
        if os.getuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(home, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        drill = (prefix / "bin/paritydrill", "run", "fault-recovery", "--set", "traffic.events=5000")
        assert call(*drill, **options).startswith("PASS fault-recovery: ")
        report = home / "reports/runs/fault-recovery/report.html"
        assert report.stat().st_uid != 0
        assert "function drawReport" in report.read_text()
        assert call("man", "--where", "paritydrill", **options).startswith(f"{prefix}/share/man/man1/")
        shared = prefix / "share/paritydrill"
        examples = (shared / "scenarios/baseline.yaml", shared / "fixtures/flink-sql/pipeline.yaml")
        call("paritydrill", "validate", *examples, **options)
        assert (shared / "schemas/scenario.schema.json").read_text() == call(drill[0], "schema", "scenario")
        assert os.access(shared / "fixtures/launch.sh", os.X_OK)
        assert (prefix / "share/doc/paritydrill/docs/contract.md").is_file()
