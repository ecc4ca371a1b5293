#!/bin/sh
# Builds and checks the library and the command for other platforms, on Linux x86-64 with micromamba, Python, binutils
# and Debian's gcc-mingw-w64-x86-64:
#
#   platforms.sh libraries [PLATFORM...]  a release's libraries in build/release/native, and its commands in
#                                         build/release/commands; for all platforms unless some are named
#   platforms.sh aarch64                  the crate's tests under qemu (Debian's qemu-user and libc6-arm64-cross)
#   platforms.sh windows                  the crate's tests and a trial of the command, under Debian's wine
#   platforms.sh musl                     loads the release's library on Debian's musl, and tries its command
set -eu
cd "$(dirname "$0")/.."

rust=1.94.0
glibc=2.17
# Zig would ask for a far later macOS.
export MACOSX_DEPLOYMENT_TARGET=11.0
# The folder in the jar, as NativeLibrary.platform names it, and Rust's target.
platforms="linux-x86_64:x86_64-unknown-linux-gnu linux-aarch64:aarch64-unknown-linux-gnu
    linux-musl-x86_64:x86_64-unknown-linux-musl macos-x86_64:x86_64-apple-darwin macos-aarch64:aarch64-apple-darwin
    windows-x86_64:x86_64-pc-windows-gnu"
# conda-forge has the standard library for these targets. For the others it is built from its source.
ready_made="x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu x86_64-apple-darwin aarch64-apple-darwin"

tools=$PWD/build/release/tools
wanted="$rust $ready_made $(cat release/requirements.txt)"
if [ "$(cat "$tools/installed" 2>/dev/null)" != "$wanted" ]; then
    rm -rf "$tools"
    # Without dependencies, since Zig is the C compiler and the linker.
    # shellcheck disable=SC2046
    micromamba create --quiet --yes --no-deps --prefix "$tools/rust" --channel conda-forge "rust=$rust" \
        "rust-src=$rust" $(for target in $ready_made; do echo "rust-std-$target=$rust"; done)
    python3 -m venv "$tools/zig"
    "$tools/zig/bin/pip" install --quiet --requirement release/requirements.txt
    echo "$wanted" > "$tools/installed"
fi
export PATH="$tools/rust/bin:$tools/zig/bin:$PATH"

fail() {
    echo "$0: $*" >&2
    exit 1
}

# The targets that are built from source have a folder of their own, or each switch would run build scripts again.
folder_for() {
    case $ready_made in
    *"$1"*) echo target/cross ;;
    *) echo target/cross/from-source ;;
    esac
}

# cargo_for TARGET COMMAND ARGUMENT...
cargo_for() (
    target=$1 command=$2
    shift 2
    CARGO_TARGET_DIR=$(folder_for "$target")
    export CARGO_TARGET_DIR
    if [ "$CARGO_TARGET_DIR" != target/cross ]; then
        export RUSTC_BOOTSTRAP=1
        set -- -Zbuild-std=std,panic_unwind "$@"
    fi
    case $target in
    *-windows-*) exec cargo "$command" --locked --target "$target" "$@" ;;
    *-gnu) target=$target.$glibc ;;
    # A library that the JVM loads must share its C library.
    *-musl) export RUSTFLAGS="-C target-feature=-crt-static" ;;
    *-darwin)
        python3 release/frameworks.py build/release/frameworks
        # Stripping afterwards could spoil the signature that macOS needs on arm64.
        export CARGO_PROFILE_RELEASE_STRIP=none
        # A dependency is linked in its own folder, so the path is absolute. Unlike RUSTFLAGS, this may hold a space.
        export CARGO_ENCODED_RUSTFLAGS="-Lframework=$PWD/build/release/frameworks"
        ;;
    esac
    exec cargo-zigbuild "$(echo "$command" | sed 's/^build$/zigbuild/')" --locked --target "$target" "$@"
)

# Fails if the file FILE, which is for TARGET, needs anything that its platform may lack.
check_needs() {
    case $2 in
    *-linux-gnu)
        needs=$(readelf --version-info "$1" | grep -o 'GLIBC_[0-9.]*' | cut -d_ -f2 | sort -V | tail -n 1)
        echo "$1 needs glibc $needs"
        [ -n "$needs" ] && [ "$(printf '%s\n' "$needs" $glibc | sort -V | tail -n 1)" = $glibc ]
        ;;
    *-musl)
        needs=$(readelf --dynamic "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' | xargs)
        # Zig links the command statically.
        echo "$1 needs ${needs:-nothing}"
        case $1 in *.so) [ "$needs" = libc.so ] ;; *) [ -z "$needs" ] ;; esac
        ;;
    *-darwin)
        needs=$("$tools/rust/lib/rustlib/x86_64-unknown-linux-gnu/bin/llvm-objdump" --macho --private-headers "$1" |
            awk '$1 == "cmd" { is_load = $2 ~ /^LC_LOAD_.*DYLIB$/ } is_load && $1 == "name" { print $2 }' | sort)
        echo "$1 needs $(echo "$needs" | xargs)"
        # macOS 26 refuses a file that names a library twice, as Zig's linker can.
        [ -z "$(echo "$needs" | uniq -d)" ] && ! echo "$needs" | grep -Ev '^/(usr/lib|System/Library/Frameworks)/'
        ;;
    *-windows-*)
        needs=$(x86_64-w64-mingw32-objdump -p "$1" | sed -n 's/.*DLL Name: //p' | tr '[:upper:]' '[:lower:]' | sort -u)
        echo "$1 needs $(echo "$needs" | xargs)"
        of_windows='advapi32|api-ms-win-core-.*|bcrypt|bcryptprimitives|crypt32|kernel32|msvcrt|ntdll|userenv|ws2_32'
        ! echo "$needs" | grep -Evx "($of_windows)\.dll"
        ;;
    esac || fail "$1 would not run everywhere"
}

build() {
    platform=${1%:*} target=${1#*:}
    case $target in
    *-windows-*) library=h5matrix_jni.dll command=h5matrix.exe ;;
    *-darwin) library=libh5matrix_jni.dylib command=h5matrix ;;
    *) library=libh5matrix_jni.so command=h5matrix ;;
    esac
    cargo_for "$target" build --release --package h5matrix-jni --package h5matrix-cli
    for file in "native/$platform/$library" "commands/$platform/$command"; do
        built=$(folder_for "$target")/$target/release/${file##*/}
        check_needs "$built" "$target"
        install -D --compare "$built" "build/release/$file"
    done
}

# try_command FOLDER PROGRAM...: FOLDER is what the program calls the current folder.
try_command() (
    here=$1
    shift
    rm -rf build/release/trial && mkdir -p build/release/trial && cd build/release/trial
    # Text mode would change the bytes 10, 13 and 26.
    { printf '10,13,26\n'; seq 100000 | sed 's/.*/&,1,2/'; } > in.csv
    "$@" import in.csv "$here/gzip é.h5" /x --gzip 4 --shuffle
    "$@" export "gzip é.h5" /x - --format npy --type int32 | "$@" import - zstd.h5 /x --format npy --zstd 3
    "$@" repack zstd.h5 repacked.h5 --no-filters
    "$@" diff zstd.h5 repacked.h5
    "$@" copy repacked.h5 /x repacked.h5 /y
    : > out.csv
    "$@" export repacked.h5 /y out.csv --type stored
    cmp in.csv out.csv
    { "$@" export repacked.h5 /y - 2> errors || echo "exit code $?" >> errors; } | head -n 1 > /dev/null
    [ ! -s errors ] || fail "a closed pipe gives $(cat errors)"
    echo "The command works."
)

step=${1:-}
[ $# = 0 ] || shift
case $step in
libraries)
    chosen=
    for name in "$@"; do
        # shellcheck disable=SC2086
        chosen="$chosen $(printf '%s\n' $platforms | grep "^$name:")" || fail "no such platform: $name"
    done
    [ $# != 0 ] || rm -rf build/release/native build/release/commands
    for entry in ${chosen:-$platforms}; do
        build "$entry"
    done
    ;;
aarch64)
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu"
    cargo_for aarch64-unknown-linux-gnu test --package h5matrix --lib --tests "$@"
    ;;
windows)
    target=x86_64-pc-windows-gnu
    export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER="$PWD/release/wine.sh"
    cargo_for $target build --package h5matrix-cli
    command=$PWD/$(folder_for $target)/$target/debug/h5matrix.exe
    try_command "Z:$PWD/build/release/trial" "$PWD/release/wine.sh" "$command"
    cargo_for $target test --package h5matrix --lib --tests "$@"
    ;;
musl)
    build linux-musl-x86_64:x86_64-unknown-linux-musl
    root=$PWD/build/release/musl
    loader=$root/lib/x86_64-linux-musl/libc.so
    if [ ! -e "$loader" ]; then
        mkdir -p "$root"
        (cd "$root" && apt-get -qq download musl && dpkg-deb --extract musl_*.deb .)
    fi
    # This fails if a symbol is missing.
    "$loader" --list build/release/native/linux-musl-x86_64/libh5matrix_jni.so
    try_command "$PWD/build/release/trial" "$PWD/build/release/commands/linux-musl-x86_64/h5matrix"
    ;;
*)
    echo "$0: no such step: $step" >&2
    exit 2
    ;;
esac
