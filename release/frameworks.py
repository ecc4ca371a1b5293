"""Describes to the linker the two frameworks of macOS with which the command checks certificates.

Apple's SDK has such text files, which list a framework's symbols. These list what the crates of bindings declare.

    frameworks.py FOLDER
"""

import json
import re
import subprocess
import sys
from pathlib import Path

FRAMEWORKS = {"core-foundation-sys": "CoreFoundation", "security-framework-sys": "Security"}
DECLARATION = re.compile(r"\bpub (?:fn|static(?: mut)?) (\w+)")


def main(folder: Path) -> None:
    command = ["cargo", "metadata", "--locked", "--format-version=1", "--filter-platform=aarch64-apple-darwin"]
    for package in json.loads(subprocess.check_output(command))["packages"]:
        name = FRAMEWORKS.get(package["name"])
        if name is None:
            continue
        sources = Path(package["manifest_path"]).parent.glob("src/**/*.rs")
        symbols = {f"_{symbol}" for source in sources for symbol in DECLARATION.findall(source.read_text("utf-8"))}
        stub = folder / f"{name}.framework" / f"{name}.tbd"
        stub.parent.mkdir(parents=True, exist_ok=True)
        stub.write_text(
            "--- !tapi-tbd\n"
            "tbd-version: 4\n"
            "targets: [ x86_64-macos, arm64-macos ]\n"
            f"install-name: '/System/Library/Frameworks/{name}.framework/Versions/A/{name}'\n"
            "exports:\n"
            "  - targets: [ x86_64-macos, arm64-macos ]\n"
            f"    symbols: [ {', '.join(sorted(symbols))} ]\n"
            "...\n"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
