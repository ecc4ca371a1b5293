#!/bin/sh
# Runs the core's Java tests on the jar of a release, in a JVM of another platform:
#
#   jvms.sh aarch64   Debian's arm64 JRE, under Debian's qemu-user
#   jvms.sh glibc     conda-forge's JDK, on the oldest glibc that a release supports
#   jvms.sh musl      conda-forge's JDK, on Debian's musl
#   jvms.sh windows   conda-forge's JDK and Python for Windows, under Wine (see wine.sh)
#
# Further arguments go to Gradle in place of `release`. With -Plibraries=FOLDER, the jar takes the libraries in
# FOLDER/<platform>, and none is built.
set -eu
cd "$(dirname "$0")/.."
jvm=$1
shift
[ $# -gt 0 ] || set -- release
root=$PWD/build/release/jvm-$jvm
rm -rf "$root"

install() {
    micromamba create --quiet --yes --channel conda-forge --prefix "$@"
}

case $jvm in
aarch64)
    # With lists of its own, apt needs no privileges and changes nothing on this machine.
    mkdir -p "$root/apt/lists/partial"
    for request in update "download openjdk-17-jre-headless libc6 libgcc-s1 libstdc++6 zlib1g"; do
        # shellcheck disable=SC2086
        (cd "$root/apt" && apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
            -o Dir::State="$PWD" -o Dir::State::status=/dev/null -o Dir::Cache="$PWD" $request)
    done
    for package in "$root"/apt/*.deb; do
        dpkg-deb --extract "$package" "$root"
    done
    find "$root" -lname '/*' | while read -r link; do
        ln -sfn "$root$(readlink "$link")" "$link"
    done
    java=$root/usr/lib/jvm/java-17-openjdk-arm64/bin/java
    # Only installing would make the store of trusted certificates, without which TLS cannot even refuse one.
    own_jdk=$(dirname "$(readlink -f "$(command -v java)")")/..
    mkdir -p "$root/etc/ssl/certs/java"
    cp "$own_jdk/lib/security/cacerts" "$root/etc/ssl/certs/java/cacerts"
    # By default the JVM starts programs through a helper, which is for arm64 too.
    launch="qemu-aarch64 -L '$root' '$java.real' -Djdk.lang.Process.launchMechanism=FORK"
    ;;
glibc)
    install "$root" openjdk=17 sysroot_linux-64=2.17
    java=$root/lib/jvm/bin/java
    system=$root/x86_64-conda-linux-gnu/sysroot
    loader="'$system/lib64/ld-2.17.so' --library-path '$system/lib64:$root/lib/jvm/lib:$root/lib'"
    # This glibc lacks the locale in which the tests name their files.
    mkdir "$root/locales"
    I18NPATH=$system/usr/share/i18n sh -c "$loader '$system/usr/bin/localedef' -i en_US -f UTF-8 '$root/locales/C.UTF-8'"
    launch="env LOCPATH='$root/locales' $loader '$java.real'"
    ;;
musl)
    # This JDK was built for glibc. musl's loader puts musl in its place, and a small library supplies the rest.
    install "$root" --no-deps openjdk=17 libzlib
    java=$root/lib/jvm/bin/java
    # musl is unpacked and not installed, since some programs take a machine that has its loader for Alpine.
    mkdir "$root/rest" "$root/musl"
    (cd "$root/musl" && apt-get -qq download musl musl-dev && for package in *.deb; do dpkg-deb --extract "$package" .; done)
    cc -shared -fPIC -nostdlib -nostdinc -isystem "$root/musl/usr/include/x86_64-linux-musl" \
        -o "$root/rest/libstdc++.so.6" release/glibc_on_musl.c
    ln -s libstdc++.so.6 "$root/rest/libgcc_s.so.1"
    ln -s libstdc++.so.6 "$root/rest/ld-linux-x86-64.so.2"
    launch="'$(find "$root/musl" -name libc.so -type f)' --preload '$root/rest/libstdc++.so.6' \
        --library-path '$root/rest:$root/lib/jvm/lib:$root/lib/jvm/lib/server:$root/lib' '$java.real'"
    set -- "$@" "-PtestJava17=$java"
    ;;
windows)
    install "$root" --platform win-64 openjdk=17 python=3.11
    python3 -m pip install --quiet --no-compile --no-warn-conflicts --target "$root/Lib/site-packages" \
        --platform win_amd64 --python-version 3.11 --only-binary :all: --constraint tests/requirements.txt \
        anndata h5py hdf5plugin hdf5storage mat73 netcdf4 tables xarray
    ./gradlew "$@" :core:testKit

    # Gradle would give its worker Unix paths, so JUnit's own launcher runs the tests, with the settings of
    # gradle/library.gradle. Wine's drive Z: is the root folder. No h5dump judges here, which H5MATRIX_STRICT forbids.
    kit=Z:$PWD/build/release/test-kit
    java=$root/Library/lib/jvm/bin/java.exe
    quick='-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m'
    unset H5MATRIX_STRICT PYTHONDONTWRITEBYTECODE
    # NumPy needs functions that Wine's C library lacks, so Python takes Microsoft's, which lies beside it.
    export WINEDLLOVERRIDES=ucrtbase=n,b H5MATRIX_PYTHON="Z:$root/python.exe" PYTHONUTF8=1
    # Python cannot start on a standard stream that is a Unix file, so it gets a pipe.
    # shellcheck disable=SC2086
    release/wine.sh "$java" -Xmx512m $quick -Xcheck:jni --enable-native-access=ALL-UNNAMED \
        -Dfile.encoding=UTF-8 "-Dtest.quickJvm=$quick -XX:+UseSerialGC" "-Dtest.jar=$kit/h5matrix.jar" \
        "-Dtest.docs=Z:$PWD/docs" "-Dtest.scripts=Z:$PWD/tests" -Dtest.wine=true \
        "-Dtest.java17=Z:$java" \
        -cp "$kit/classes;$kit/h5matrix.jar;$kit/lib/*" org.junit.platform.console.ConsoleLauncher execute \
        "--scan-class-path=$kit/classes" --exclude-tag=large --fail-if-no-tests --details=testfeed \
        --disable-banner --disable-ansi-colors < /dev/null 2>&1 | tee "$root/tests.log"
    awk 'tolower($0) ~ /warning.*(jni|native method)/ { print "-Xcheck:jni warned: " $0; failed++ }
        $1 == "[" && $4 == "failed" { failed += $2 }
        $1 == "[" && $3 == "tests" { tests[$4] = $2 }
        END {
            printf "windows: %d passed, %d failed, %d skipped\n", tests["successful"], failed, tests["skipped"] + tests["aborted"]
            exit failed || !tests["successful"]
        }' "$root/tests.log"
    exit
    ;;
*)
    echo "$0: no such JVM: $jvm" >&2
    exit 2
    ;;
esac

# In the launcher's place, so that the JVMs that the tests start are of the same platform.
mv "$java" "$java.real"
printf '#!/bin/sh\nexec %s "$@"\n' "$launch" > "$java"
chmod +x "$java"
./gradlew "$@" :core:test "-PtestJava=$java"
