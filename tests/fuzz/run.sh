#!/usr/bin/env bash
# usage: run.sh BUILD TARGET|all [LIBFUZZER-FLAG...]
# Runs fuzz targets from their seeds, and keeps what they learn in BUILD/corpus. Prints a line for each that
# finds nothing, and otherwise its report.
set -euo pipefail

readonly build=$1 target=$2
seeds=$(dirname "$0")/seeds
shift 2

if [[ $target == all ]]; then
    (cd "$seeds" && printf '%s\n' *) | xargs -P "$(nproc)" -I TARGET "$0" "$build" TARGET "$@"
    exit
fi

readonly program=$build/tests/fuzz/${target}_fuzz log=$build/$target.log
mkdir -p "$build/corpus/$target"
if "$program" -max_len=4096 -timeout=60 -print_final_stats=1 "-artifact_prefix=$build/$target-" "$@" \
    "$build/corpus/$target" "$seeds/$target" 2>"$log"; then
    echo "$target: clean after $(sed -n 's/^stat::number_of_executed_units: *//p' "$log") inputs"
else
    grep -av '^#[0-9]' "$log" | tail -n 80
    echo "$target: FAILED; to see it again, give the file named above to $program"
    exit 1
fi
