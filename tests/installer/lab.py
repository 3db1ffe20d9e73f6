"""An investigator's study with tiny stand-ins for models, its stations, and scripted sessions at them."""

import hashlib
import io
import itertools
import json
import random
import shutil
import tarfile

import pyrage
from pyrage import x25519

from talkbooth.inference.store import Store
from talkbooth.inference.store.disk import checksum
from talkbooth.inference.store.manifest import Manifest, Recipe, StoredFile
from talkbooth.installer import keys
from talkbooth.installer.kit import bundle, packing, unpacking
from talkbooth.installer.kit.manifest import read_kit
from talkbooth.installer.kit.plan import KitRequest
from talkbooth.installer.returns import archive, collecting, merging
from talkbooth.study.lifecycle import participants
from talkbooth.study.lifecycle.study_folder import open_study
from talkbooth.study.record import database, study_log
from talkbooth.study.responses.loading import store_for
from tests.inference.store import samples
from tests.study import fakes


def stock(store, name, kind, seed=0):
    """Puts a model in the store that can be described and packed, but not run."""
    scratch = store.home / "scratch"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    if kind == "chat":
        main = samples.chat_gguf(scratch / f"{name}.gguf", seed=seed).name
    elif kind == "voice":
        main = samples.voice(scratch / f"{name}.onnx").name
    else:
        main = None
        (scratch / "model.bin").write_bytes(b"ears %d" % seed)
    files = {x.name: StoredFile(size=x.stat().st_size, sha256=checksum(x)) for x in scratch.iterdir()}
    recipe = Recipe(source=str(scratch), on_hub=False)
    facts = dict.fromkeys(("revision", "licence", "quantization", "projector"))
    with store.receiving(
        name, Manifest(kind=kind, recipe=recipe, inputs={}, files=files, main=main, **facts)
    ) as draft:
        shutil.copytree(scratch, draft, dirs_exist_ok=True)


def runtime_of(study):
    """Scripted systems that are described as the store's models are."""
    runtime = fakes.FakeRuntime(study)
    runtime.models = study.systems_config.resolve(store_for(study))
    runtime.descriptions = {
        spec.name: study.systems_config.describe(spec, runtime.models) for spec in study.systems_config.specs
    }
    return runtime


def sit(folder, participant=None, kind="real"):
    study = open_study(folder)
    return fakes.Driver(study, participant or participants.next_id(folder), kind, runtime=runtime_of(study))


def session(folder, participant=None, *, votes=None, vote="model_a", kind="real"):
    """Runs or resumes a session to its end, or for so many votes. Returns its progress."""
    with sit(folder, participant, kind) as driver:
        driver.answers = {"vote": vote}
        for _ in range(votes or 0):
            driver.run_to("vote")
            driver.choose(vote)
        if votes is None:
            driver.finish()
    return driver.progress


def untagged(value):
    """An id, or rows or a list with ids in them, without the random tags."""
    if isinstance(value, list | tuple | set):
        return type(value)(map(untagged, value))
    return study_log.untagged(value) if isinstance(value, str) else value


def session_without_tag(folder, monkeypatch):
    """Runs a session that gets its id as release 0.2.0 gave them."""
    with monkeypatch.context() as patch:
        patch.setattr(participants, "_tagged", lambda participant: participant)
        return session(folder)


def rows(folder, query):
    with database.reading(folder) as db:
        return db.execute(query).fetchall()


def contents(folder, within=""):
    """A checksum of each file, but for locks and the database, which hold nothing of their own."""
    paths = (x for x in (folder / within).rglob("*") if x.is_file() and x.suffix not in (".lock", ".duckdb"))
    return {x.relative_to(folder).as_posix(): hashlib.sha256(x.read_bytes()).hexdigest() for x in paths}


def flip(path, place=None):
    data = bytearray(path.read_bytes())
    data[len(data) // 2 if place is None else place] ^= 1
    path.write_bytes(data)


def fake_bundle(folder, **facts):
    """Its app is a script that writes down how it was started."""
    folder.mkdir(parents=True)
    with tarfile.open(folder / bundle.PROGRAM, "w:gz") as tar:
        script = (
            b'#!/bin/sh\nprintf "%s\\n" "$@" > "$HOME/started"\nexit\n'
            + random.Random(0).randbytes(50_000).hex().encode()
        )
        member = tarfile.TarInfo("talkbooth/talkbooth")
        member.size, member.mode = len(script), 0o755
        tar.addfile(member, io.BytesIO(script))
    (folder / bundle.NOTICES).write_text("GPL")
    (folder / bundle.SOURCE).write_bytes(b"PK")
    usual = {
        "version": bundle.importlib.metadata.version("talkbooth"),
        "system": bundle.sys.platform,
        "processor": bundle.processor(),
        "oldest": "2.17",
        "instructions": (),
        "driver": None,
        "installed_size": 1000,
        "files": {path.name: checksum(path) for path in folder.iterdir()},
    }
    (folder / bundle.MANIFEST).write_text(bundle.Bundle(**usual | facts).model_dump_json())
    return folder


def rewrite(path, change, *, station=None):
    """Opens a return with the investigator's key, lets `change` edit its header and files, and seals it again.

    With `station`, a station's folder, it is also authenticated anew, as that station could.
    """
    key = next(each for each in keys.available_keys(None) if _opens(each, path))
    plain = pyrage.decrypt(path.read_bytes(), [x25519.Identity.from_str(key.text)])
    with tarfile.open(fileobj=io.BytesIO(plain)) as tar:
        files = {member.name: tar.extractfile(member).read() for member in tar}
    header, signature = json.loads(files.pop(archive.HEADER)), files.pop(archive.SIGNATURE)
    change(header, files)
    text = json.dumps(header, separators=(",", ":"), ensure_ascii=False).encode()
    signature = archive._sign(read_kit(station).secret, text) if station else signature
    members = {archive.HEADER: text, archive.SIGNATURE: signature, **files}
    plain = b"".join(
        block for name, data in members.items() for block in archive._member(name, len(data), [data])
    )
    path.write_bytes(pyrage.encrypt(plain + bytes(1024), [x25519.Recipient.from_str(key.public)]))


def put(header, files, name, data):
    files[name] = data
    header["files"][name] = {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}


def _opens(key, path):
    try:
        pyrage.decrypt(path.read_bytes(), [x25519.Identity.from_str(key.text)])
    except pyrage.DecryptError:
        return False
    return True


class Lab:
    """TALKBOOTH_HOME must point somewhere of the test's own."""

    def __init__(self, root, **options):
        self.root, self.home, self._numbers = root, root / "home study", itertools.count(1)
        self._options = {"systems": 3, "trials": 3} | options
        self.edit()

    def edit(self, **changes):
        study = fakes.write_study(self.home, **self._options | changes)
        for seed, (kind, name) in enumerate(study.systems_config.wanted()):
            if not Store().has(name):
                stock(Store(), name, kind, seed)
        return study

    def place(self, what):
        return self.root / f"{what} {next(self._numbers)}"

    def pack(self, station="North", target=None, **order):
        order = order if "app" in order else {"study_only": True} | order
        target = target or self.place("kit")
        self.plan = packing.pack(open_study(self.home), Store(), target, KitRequest(station, **order))
        return target

    def install(self, kit, folder=None):
        folder = folder or self.place("station")
        self.unpacked = unpacking.unpack(kit, folder)
        return folder

    def station(self, name="North"):
        return self.install(self.pack(name))

    def collect(self, station):
        return collecting.collect(station, self.place("return")).path

    def merge(self, *returns, into=None, **options):
        return {each.station: each for each in merging.merge(into or self.home, returns, **options)}

    def copy_of_home(self):
        return shutil.copytree(self.home, self.place("copy"))
