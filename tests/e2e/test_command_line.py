"""Help, the manual, colour, --quiet and progress."""

import os
import pty
import re
import shlex
import subprocess
from contextlib import suppress

import pytest

from product import PASS, USAGE, Product
from tills import dump_of, pipeline_of, rows_of, steady_sales

ERASE = "\r\x1b[K"


def commands_of(product: Product) -> list[str]:
    return re.findall(r"^  ([a-z]+) ", product("--help").expect(PASS).stdout, re.MULTILINE)


def test_each_command_has_examples_and_the_manual_agrees_with_its_help(paritydrill: Product) -> None:
    source = paritydrill.write("paritydrill.1", paritydrill("help", "--man").expect(PASS).stdout)
    wide = {**os.environ, "MANWIDTH": "300", "LC_ALL": "C"}
    manual = subprocess.run(["man", "--warnings", "-l", source], capture_output=True, text=True, env=wide)
    assert (manual.returncode, manual.stderr) == (0, "")
    commands = commands_of(paritydrill)
    assert {"run", "reconcile", "check", "replay"} <= set(commands)
    for command in commands:
        text, examples = paritydrill(command, "--help").expect(PASS).stdout.split("\nExamples:\n")
        flags = re.findall(r"^  (-\S+)", text, re.MULTILINE)
        section = re.split(r"\n {0,3}\S", manual.stdout.split(f"\n   {command}")[1])[0]
        assert set(re.findall(r"^ {7}(-\S+)", section, re.MULTILINE)) == set(flags) - {"--quiet", "--help"}
        assert f"paritydrill {command}" in examples
        for example in examples.splitlines():
            assert example.strip() in section
            ours = example.partition(f"paritydrill {command}")[2].split(" | ")[0]
            assert {word for word in shlex.split(ours) if re.match(r"--?[a-zA-Z]", word)} <= set(flags)


def test_the_version_is_one_line(paritydrill: Product) -> None:
    assert re.fullmatch(r"paritydrill \d+\.\d+\.\d+\+\S+\n", paritydrill("--version").expect(PASS).stdout)


@pytest.mark.parametrize(
    ("arguments", "guess"), [(["reconcil"], "'reconcile'"), (["run", "baseline", "--jbos=2"], "--jobs")]
)
def test_a_slip_gets_a_guess(paritydrill: Product, arguments: list[str], guess: str) -> None:
    assert f"did you mean {guess}?" in paritydrill(*arguments).expect(USAGE).stderr


def on_terminal(product: Product, *arguments: str, **variables: str) -> str:
    ours, theirs = pty.openpty()
    environment = {**product.environment, "TERM": "xterm", "NO_COLOR": "", **variables}
    shown = b""
    with subprocess.Popen(
        [product.binary, *arguments], stdout=theirs, stderr=theirs, cwd=product.folder, env=environment
    ):
        os.close(theirs)
        with suppress(OSError):  # A terminal ends with EIO.
            while block := os.read(ours, 65536):
                shown += block
    os.close(ours)
    return shown.decode()


@pytest.fixture
def reconciliation(paritydrill: Product) -> list[str]:
    sales = steady_sales()
    paritydrill.write("pipeline.yaml", pipeline_of())
    paritydrill.write("contract.yaml", pipeline_of()["contract"])
    paritydrill.write("events", dump_of(sales))
    paritydrill.write("rows", rows_of(sales))
    return ["reconcile", "pipeline.yaml", "--events", "events", "--results", "rows", "--complete"]


def test_colour_is_for_a_terminal_that_wants_it(paritydrill: Product, reconciliation: list[str]) -> None:
    colour = re.compile("\x1b\\[[0-9;]*m")
    assert colour.search(on_terminal(paritydrill, *reconciliation))
    assert not colour.search(on_terminal(paritydrill, *reconciliation, NO_COLOR="1"))
    assert "\x1b" not in on_terminal(paritydrill, *reconciliation, TERM="dumb")
    piped = paritydrill(*reconciliation).expect(PASS)
    assert "\x1b" not in piped.stdout
    assert piped.stderr == ""


def test_quiet_gives_one_line(paritydrill: Product, reconciliation: list[str]) -> None:
    shown = on_terminal(paritydrill, *reconciliation, "--quiet", NO_COLOR="1")
    assert re.fullmatch(r"PASS contract: 8 cells equal the expected figures; judged \S+Z to \S+Z\r\n", shown)


def test_progress_is_drawn_and_then_erased(paritydrill: Product, reconciliation: list[str]) -> None:
    drawn, _, rest = on_terminal(paritydrill, *reconciliation, NO_COLOR="1").rpartition(ERASE)
    for stage in ("reconcile: reading", "ordering, 0 records (0%)", "adding up"):
        assert stage in drawn
    assert "\n" not in drawn
    assert rest.startswith("PASS contract")
    (packet,) = paritydrill.folder.rglob("packet.db")
    assert "decoding, 0 events (0%)" in on_terminal(paritydrill, "check", str(packet))
    drawn, _, rest = on_terminal(paritydrill, "batch", "contract.yaml", "--events", "events").rpartition(
        ERASE
    )
    assert "batch: reading" in drawn
    assert rest.startswith('{"metric":"takings"')


def test_progress_through_a_file_is_a_share_of_its_size(paritydrill: Product) -> None:
    paritydrill.write("contract.yaml", pipeline_of()["contract"])
    paritydrill.write("events", (steady_sales()[0].payload.ljust(1023) + "\n") * 4096)
    shown = on_terminal(paritydrill, "batch", "contract.yaml", "--events", "events")
    done, percent = re.findall(r"reading, ([\d.]+)M bytes \((\d+)%\)", shown)[0]
    assert int(percent) == pytest.approx(float(done) * 1e6 / 2**22 * 100, abs=2)


@pytest.mark.parametrize(
    "command", ["run", "check", "inspect", "export", "diff", "replay", "shrink", "repair", "redact"]
)
def test_each_command_that_judges_takes_the_resource_flags(paritydrill: Product, command: str) -> None:
    operands = ["a", "b"] if command in {"export", "diff"} else ["a"]
    refused = paritydrill(command, *operands, "--threads", "1", "--memory", "1k").expect(USAGE)
    assert "--memory takes a size of at least 1MiB" in refused.stderr
