"""Measures paritydrill beside its peers, and prints the table of docs/performance.md."""

import argparse
import os
from pathlib import Path

from join_trial import join
from memory_trial import memory
from packet_commands_trial import packet_commands
from partitions_trial import partitions
from shape_trials import TRIALS as SHAPE_TRIALS
from trials import TRIALS as CELL_TRIALS
from trials import Bench

TRIALS = (
    CELL_TRIALS
    | SHAPE_TRIALS
    | {
        "join": join,
        "packet-commands": packet_commands,
        "partitions": partitions,
        "memory": memory,
    }
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help=f"of {', '.join(TRIALS)} (default: all)")
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--folder", type=Path, required=True, help="keeps the events: 19 GB with `large`")
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    for name in set(options.trials) - set(TRIALS):
        parser.error(f"there is no trial '{name}'")
    bench = Bench(options.binary.resolve(), options.folder.resolve(), options.events, options.rounds)
    bench.folder.mkdir(parents=True, exist_ok=True)
    os.environ["PARITYDRILL_STATE"] = str(bench.folder / "state")
    print("| Work | paritydrill | Peer | Ratio |\n|---|---|---|---|")
    for name in options.trials or TRIALS:
        for row in TRIALS[name](bench):
            print(f"| {row.work} | {row.ours} | {row.peer} | {row.ratio} |", flush=True)


if __name__ == "__main__":
    main()
