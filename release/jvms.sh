#!/bin/sh
# Runs the core's Java tests on the jar of a release, in a JVM of another platform:
#
#   jvms.sh aarch64   Debian's arm64 JRE, under Debian's qemu-user
#   jvms.sh glibc     conda-forge's JDK, on the oldest glibc that a release supports
set -eu
cd "$(dirname "$0")/.."
root=$PWD/build/release/jvm-$1
rm -rf "$root"

case $1 in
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
    # By default the JVM starts programs through a helper, which is for arm64 too.
    launch="qemu-aarch64 -L '$root' '$java.real' -Djdk.lang.Process.launchMechanism=FORK"
    ;;
glibc)
    micromamba create --quiet --yes --prefix "$root" --channel conda-forge openjdk=17 sysroot_linux-64=2.17
    java=$root/lib/jvm/bin/java
    system=$root/x86_64-conda-linux-gnu/sysroot
    loader="'$system/lib64/ld-2.17.so' --library-path '$system/lib64:$root/lib/jvm/lib:$root/lib'"
    # This glibc lacks the locale in which the tests name their files.
    mkdir "$root/locales"
    I18NPATH=$system/usr/share/i18n sh -c "$loader '$system/usr/bin/localedef' -i en_US -f UTF-8 '$root/locales/C.UTF-8'"
    launch="env LOCPATH='$root/locales' $loader '$java.real'"
    ;;
*)
    echo "$0: no such JVM: $1" >&2
    exit 2
    ;;
esac

# In the launcher's place, so that the JVMs that the tests start are of the same platform.
mv "$java" "$java.real"
printf '#!/bin/sh\nexec %s "$@"\n' "$launch" > "$java"
chmod +x "$java"
./gradlew release :core:test "-PtestJava=$java"
