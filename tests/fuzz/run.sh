#!/bin/sh
# Fuzzes under AddressSanitizer: run.sh SECONDS [TARGET ...], for so long on each target, or on all of them.
# To try one input again: run.sh FILE TARGET.
# It needs nightly Rust, a C++ compiler and `./gradlew pythonEnvironment`. Inputs and findings stay in build/fuzz.
set -eu
cd "$(dirname "$0")/../.."
limit=$1
shift
[ $# -gt 0 ] || set -- file change recovery filter deflate sparse packed import

# With --target, the flags do not apply to build scripts.
host=$(rustc +nightly --print host-tuple)
coverage="-Cllvm-args=-sanitizer-coverage"
RUSTFLAGS="--cfg fuzzing -Zsanitizer=address -Cpasses=sancov-module $coverage-level=3 $coverage-inline-8bit-counters \
    $coverage-pc-table $coverage-trace-compares" \
    cargo +nightly build --manifest-path tests/fuzz/targets/Cargo.toml --target "$host" --target-dir target/fuzz
fuzzer=target/fuzz/$host/debug/fuzzer

export FUZZ_SEEDS=build/fuzz/seeds
[ -d $FUZZ_SEEDS ] || build/python/bin/python tests/seeds.py $FUZZ_SEEDS
# Threads, stacks of allocations and weighing the inputs would each cost more than they find, and so would a disk.
export RAYON_NUM_THREADS=1 ASAN_OPTIONS=malloc_context_size=0:detect_odr_violation=0
[ ! -d /dev/shm ] || export TMPDIR=/dev/shm
# No input may have more than 1 GiB written to a file. The unit is 512 bytes.
ulimit -f 2097152
for FUZZ_TARGET in "$@"; do
    export FUZZ_TARGET
    [ ! -f "$limit" ] || exec "$fuzzer" -timeout=20 -rss_limit_mb=4096 "$limit"
    mkdir -p "build/fuzz/inputs/$FUZZ_TARGET"
    # PyTables needs 180 KB for its smallest table.
    if [ "$FUZZ_TARGET" = file ]; then longest=200000; else longest=8192; fi
    "$fuzzer" "build/fuzz/inputs/$FUZZ_TARGET" "$FUZZ_SEEDS/$FUZZ_TARGET" -artifact_prefix="build/fuzz/$FUZZ_TARGET-" \
        -max_total_time="$limit" -max_len=$longest -timeout=20 -rss_limit_mb=4096 -entropic=0 -print_funcs=0 \
        -print_final_stats=1
done
