#!/bin/sh
# Fuzzes under AddressSanitizer: run.sh SECONDS [TARGET ...], for so long on each target, or on all of them.
# It needs nightly Rust, cargo-fuzz and `./gradlew pythonEnvironment`. Inputs and findings stay in build/fuzz.
set -eu
cd "$(dirname "$0")/../.."
seconds=$1
shift
[ $# -gt 0 ] || set -- file filter sparse packed import

[ -d build/fuzz/inputs ] || build/python/bin/python tests/seeds.py build/fuzz/inputs
# Threads, stacks of allocations and weighing the inputs would each cost more than they find.
export RAYON_NUM_THREADS=1 ASAN_OPTIONS=malloc_context_size=0
for target in "$@"; do
    cargo +nightly fuzz run --fuzz-dir tests/fuzz/targets --target-dir target/fuzz \
        --codegen-units 16 "$target" "build/fuzz/inputs/$target" -- -artifact_prefix="build/fuzz/$target-" \
        -max_total_time="$seconds" -max_len=65536 -timeout=20 -rss_limit_mb=4096 -entropic=0 -print_final_stats=1
done
