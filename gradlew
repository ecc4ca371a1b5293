#!/bin/sh
# Runs Gradle: one on the PATH if it is recent enough, else conda-forge's, else the standard wrapper's.
set -eu

root=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
wrapper=$root/gradle/wrapper
version=$(sed -n 's/^distributionUrl=.*gradle-\(.*\)-bin\.zip.*/\1/p' "$wrapper/gradle-wrapper.properties")

if command -v gradle >/dev/null 2>&1; then
    major=$(gradle --version 2>/dev/null | sed -n 's/^Gradle \([0-9]*\).*/\1/p')
    if [ "${major:-0}" -ge "${version%%.*}" ]; then
        exec gradle "$@"
    fi
fi

cached=${XDG_CACHE_HOME:-$HOME/.cache}/h5matrix/gradle-$version
if [ ! -f "$cached/installed" ] && conda=$(command -v micromamba || command -v conda); then
    echo "Installing Gradle $version from conda-forge in $cached" >&2
    rm -rf "$cached"
    if "$conda" create --yes --quiet --prefix "$cached" --override-channels --channel conda-forge --no-deps \
        "gradle=$version" >&2 </dev/null; then
        touch "$cached/installed"
    fi
fi
if [ -f "$cached/installed" ]; then
    exec "$cached/bin/gradle" "$@"
fi

exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" -Xmx64m -Dorg.gradle.appname=gradlew -jar "$wrapper/gradle-wrapper.jar" "$@"
