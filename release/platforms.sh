#!/bin/sh
# Builds and checks the library for other platforms, on Linux x86-64 with micromamba and Python:
#
#   platforms.sh libraries   the native libraries of a release, in build/release/native
#   platforms.sh aarch64     the crate's tests under qemu (Debian's qemu-user and libc6-arm64-cross)
#   platforms.sh windows     a type check, without the C codecs and TLS
set -eu
cd "$(dirname "$0")/.."

rust=1.94.0
glibc=2.17
# Zig would ask for a far later macOS.
export MACOSX_DEPLOYMENT_TARGET=11.0
# The folder in the jar, as NativeLibrary.platform names it, and Rust's target.
platforms="linux-x86_64:x86_64-unknown-linux-gnu linux-aarch64:aarch64-unknown-linux-gnu
    macos-x86_64:x86_64-apple-darwin macos-aarch64:aarch64-apple-darwin"
windows=x86_64-pc-windows-msvc

tools=$PWD/build/release/tools
wanted="$rust $platforms $(cat release/requirements.txt)"
if [ "$(cat "$tools/installed" 2>/dev/null)" != "$wanted" ]; then
    rm -rf "$tools"
    # Without dependencies, since Zig is the C compiler and the linker.
    # shellcheck disable=SC2046
    micromamba create --quiet --yes --no-deps --prefix "$tools/rust" --channel conda-forge "rust=$rust" \
        $(for platform in $platforms $windows; do echo "rust-std-${platform#*:}=$rust"; done)
    python3 -m venv "$tools/zig"
    "$tools/zig/bin/pip" install --quiet --requirement release/requirements.txt
    echo "$wanted" > "$tools/installed"
fi
export PATH="$tools/rust/bin:$tools/zig/bin:$PATH" CARGO_TARGET_DIR=target/cross

check_glibc() {
    newest=$(readelf --version-info "$1" | grep -o 'GLIBC_[0-9.]*' | cut -d_ -f2 | sort -V | tail -n 1)
    echo "$1 needs glibc $newest"
    [ -n "$newest" ] && [ "$(printf '%s\n' "$newest" $glibc | sort -V | tail -n 1)" = $glibc ]
}

case $1 in
libraries)
    rm -rf build/release/native
    for platform in $platforms; do
        target=${platform#*:}
        folder=build/release/native/${platform%:*}
        mkdir -p "$folder"
        case $target in
        *-linux-*)
            cargo-zigbuild zigbuild --release --locked --package h5matrix-jni --target "$target.$glibc"
            cp "$CARGO_TARGET_DIR/$target/release/libh5matrix_jni.so" "$folder"
            check_glibc "$folder/libh5matrix_jni.so"
            ;;
        *)
            # Stripping afterwards could spoil the signature that macOS needs on arm64.
            CARGO_PROFILE_RELEASE_STRIP=none cargo-zigbuild zigbuild --release --locked --package h5matrix-jni \
                --target "$target"
            cp "$CARGO_TARGET_DIR/$target/release/libh5matrix_jni.dylib" "$folder"
            ;;
        esac
    done
    ;;
aarch64)
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu" \
        cargo-zigbuild test --locked --package h5matrix --lib --tests --target aarch64-unknown-linux-gnu
    ;;
windows)
    # The command's `.npy` writer depends on a crate with assembly in it.
    export CC_x86_64_pc_windows_msvc="cargo-zigbuild zig cc -- -target x86_64-windows-gnu"
    export AR_x86_64_pc_windows_msvc="python3 -m ziglang lib"
    cargo check --locked --target $windows --no-default-features --package h5matrix --package h5matrix-jni \
        --package h5matrix-cli
    ;;
*)
    echo "$0: no such step: $1" >&2
    exit 2
    ;;
esac
