#!/bin/sh
# Runs a Windows program under Wine, which it sets up in build/release/wine. It needs Debian's wine and
# gcc-mingw-w64-x86-64.
#
#   wine.sh PROGRAM.exe [ARGUMENT...]
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
# Wine takes the encoding of file names from the locale. The overrides keep it from fetching Mono and Gecko, and from
# adding to the desktop's menus.
export WINEPREFIX="$root/build/release/wine" WINEDEBUG="${WINEDEBUG:--all}" LC_ALL=C.UTF-8
export WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe=;${WINEDLLOVERRIDES:-}"

if [ ! -e "$WINEPREFIX/ready" ]; then
    mkdir -p "$WINEPREFIX"
    wine wineboot --init < /dev/null >&2
    # Wine would call itself Windows 7.
    wine winecfg -v win10 < /dev/null >&2
    # Rust's standard library takes its random numbers from this DLL, which Windows 10 has and Wine 8 lacks.
    library=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
    [ -e "$library" ] || x86_64-w64-mingw32-gcc -shared -o "$library" -x c - <<'SOURCE'
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T count) { return RtlGenRandom(bytes, count); }
SOURCE
    touch "$WINEPREFIX/ready"
fi
exec wine "$@"
