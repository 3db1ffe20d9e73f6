"""Run as `assemble SCRATCH BACKEND [OUT]`: turns PyInstaller's folder into a bundle."""

import importlib.metadata
import json
import platform
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from bootstrapping.hardware import OLDEST_CUDA_12_DRIVER, is_x86_64
from bootstrapping.llama_wheels import PORTABLE_X86
from bundling import notices
from talkbooth.inference.store import size_in_words
from talkbooth.inference.store.disk import checksum
from talkbooth.installer.kit import bundle


def assemble(scratch: Path, backend: str, target: Path) -> None:
    if target.exists() and any(target.iterdir()) and not (target / bundle.MANIFEST).exists():
        sys.exit(f"{target} holds other files. Name a new folder.")
    program, draft = scratch / "program" / "talkbooth", scratch / "bundle"
    subprocess.run([program / "talkbooth", "--help"], check=True, stdout=subprocess.DEVNULL)
    draft.mkdir()
    # Inside an archive, links and run bits survive any drive.
    with tarfile.open(draft / bundle.PROGRAM, "w:gz", compresslevel=3) as archive:
        archive.add(program, "talkbooth", filter=_ownerless)
    origins = json.loads((scratch / "work" / "talkbooth" / "origins.json").read_bytes())
    text = notices.notices([Path(each) for each in origins], cuda=backend == "cuda")
    (draft / bundle.NOTICES).write_text(text, encoding="utf-8")
    notices.write_source(draft / bundle.SOURCE, scratch / "source")
    description = bundle.Bundle(
        version=importlib.metadata.version("talkbooth"),
        system=sys.platform,
        processor=bundle.processor(),
        oldest={"linux": platform.libc_ver()[1], "darwin": platform.mac_ver()[0]}.get(sys.platform, "10"),
        instructions=PORTABLE_X86 if is_x86_64() else (),
        driver=OLDEST_CUDA_12_DRIVER if backend == "cuda" else None,
        installed_size=sum(path.lstat().st_size for path in program.rglob("*")),
        files={path.name: checksum(path) for path in sorted(draft.iterdir())},
    )
    (draft / bundle.MANIFEST).write_text(description.model_dump_json(indent=2), encoding="utf-8")
    size = sum(path.stat().st_size for path in draft.iterdir())
    target.mkdir(parents=True, exist_ok=True)
    for path in sorted(draft.iterdir(), key=lambda path: path.name == bundle.MANIFEST):
        shutil.move(path, target / path.name)
    print(f"The app is in {target} ({size_in_words(size)}). It is under the GPL: see {bundle.NOTICES} there.")
    print("Make a kit with: talkbooth pack STUDY KIT --station NAME")


def _ownerless(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


if __name__ == "__main__":
    scratch, backend, *out = sys.argv[1:]
    assemble(Path(scratch), backend, Path(out[0]) if out else bundle.usual_place(cuda=backend == "cuda"))
