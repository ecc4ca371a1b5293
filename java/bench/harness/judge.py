"""libhdf5 says what the right result is, and reads back what was written."""

from dataclasses import replace
from pathlib import Path

from .process import Fields, Process
from .work import Work


class Judge:
    def __init__(self, h5py: Process) -> None:
        self.h5py = h5py
        self.answers: dict[str, Fields] = {}

    def expected(self, reference: Fields) -> Fields:
        key = repr(reference)
        if key not in self.answers:
            answer = self.h5py.ask(reference)
            if "failure" in answer:
                raise SystemExit(f"libhdf5 cannot answer {key}: {answer['failure']}")
            self.answers[key] = answer
        return self.answers[key]

    def fault_of_result(self, work: Work, answer: Fields) -> str | None:
        agrees = answer.get("checksum") == self.expected(work.reference)["checksum"]
        return None if agrees else "the values differ from libhdf5's"

    def fault_of_file(self, work: Work, path: Path) -> str | None:
        if "stride" in work.reference:
            return self.fault_of_change(work, path)
        if work.reference["operation"] == "subset":
            return self.fault_of_subset(work, path)
        found = self.h5py.ask({"operation": "inspect", "file": str(path)})
        if "failure" in found:
            return f"libhdf5 cannot read the file: {found['failure']}"
        for name, wanted in (work.request | {"type": "<f8"}).items():
            if name in ("shape", "type", "gzip", "chunks") and found.get(name) != wanted:
                return f"the file's {name} is {found.get(name)}, not {wanted}"
        return self.fault_of_result(work, found)

    def fault_of_change(self, work: Work, path: Path) -> str | None:
        """libhdf5 makes the same change in a file of its own, and compares the two."""
        survey, key = {"operation": "survey", "stride": work.reference["stride"]}, repr((work.reference, work.start))
        if key not in self.answers:
            right = path.with_name("right.h5")
            self.expected(replace(work, request=work.reference).prepare(right))
            self.answers[key] = self.expected(survey | {"file": str(right)})
        found = self.h5py.ask(survey | {"file": str(path)})
        if "failure" in found:
            return f"libhdf5 cannot read the file: {found['failure']}"
        return None if found["checksum"] == self.answers[key]["checksum"] else "the file differs from libhdf5's"

    def fault_of_subset(self, work: Work, path: Path) -> str | None:
        found = self.h5py.ask({"operation": "inspect-subset", "file": str(path)})
        if "failure" in found:
            return f"anndata cannot read the file: {found['failure']}"
        right = self.expected(work.reference | {"operation": "inspect-subset"})
        return None if found["checksum"] == right["checksum"] else "the file differs from anndata's subset"

    def holds_the_same(self, path: str, original: str) -> bool:
        found = self.h5py.ask({"operation": "inspect", "file": path})
        return found.get("checksum") == self.expected({"operation": "inspect", "file": original})["checksum"]
