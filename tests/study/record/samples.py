"""Journals written directly, for tests that need a record and no session. Every vote here is made up."""

import contextlib
import shutil
import subprocess
import sys

import pytest

from talkbooth.study.record import database, events, layout
from talkbooth.study.record.journal import Journal

HOSTILE = (
    "it's \"so\"\n\r\t\\ \x00 \u2028\u2029\x85 🦐 很好 =1+1 '); DROP TABLE internal.events; -- "
    '","type":"voted","data":{"crc":"00000000"}\n{"format":9'
)


def setup(**fingerprints):
    systems = {name: {"fingerprint": fingerprints.get(name, f"{name}-one")} for name in ("x", "y")}
    settings = {"consent": None, "blocks": [], "systems": []}
    return events.Setup(fingerprint="f", settings=settings, systems=systems, files={}, versions={})


def opening(participant, *, kind="real", pairs=(("x", "y"),) * 4, practice=(), item=None, **fingerprints):
    schedule = tuple(
        events.Assignment(trial=n, block=1, practice=n in practice, system_a=a, system_b=b, item=item, seed=n)
        for n, (a, b) in enumerate(pairs, start=1)
    )
    started = events.SessionStarted(
        participant=participant,
        kind=kind,
        amendment=0 if kind == "real" else None,
        withdrawal_code=f"CODE-{participant}",
        setup=setup(**fingerprints),
    )
    return [started, events.Scheduled(slot=0, schedule=schedule)]


def trial(number, winner="model_a", *, attempt=1, reason=None, flag=None, cut=False):
    responses = tuple(
        events.Response(
            side=side, system=system, fingerprint="f", seed=1, devices={}, heard=None, raw_text="Hello.",
            text="Hello.", audio=None, phrases=(), heard_s=None, first_text_s=None, ready_s=1, done_s=2,
            cut=cut and side == "a", named_itself=False,
        )
        for side, system in zip("ab", "xy", strict=True)
    )  # fmt: skip
    where = {"trial": number, "attempt": attempt}
    return [
        events.Asked(**where, audio=None, seconds=1),
        events.Responded(**where, transcript="Why?", responses=responses, flag=flag),
        events.Voted(**where, winner=winner, decision_s=1),
        events.Reasoned(**where, text=reason),
    ]


def append(path, facts):
    with contextlib.closing(Journal(path, path.parent.name)) as journal:
        for fact in facts:
            journal.append(fact)
    return path


def write_session(folder, participant, winners=("model_a", "model_b"), *, more=(), **options):
    """Returns the journal's path."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "study.toml").touch()
    trials = [fact for number, winner in enumerate(winners, start=1) for fact in trial(number, winner)]
    path = layout.session_journal(folder, layout.new_writer())
    return append(path, [*opening(participant, **options), *trials, *more])


def query(folder, sql):
    with database.reading(folder) as db:
        return db.execute(sql).fetchall()


def vote_count(folder):
    return query(folder, "SELECT count(*) FROM votes")[0][0]


def set_aside(folder):
    return sorted(folder.glob("*.damaged-*"))


@contextlib.contextmanager
def another_process(code, *arguments):
    """Runs some Python, and then keeps whatever it opened open."""
    program = f"import sys\n{code}\nprint('ready', flush=True)\nsys.stdin.read()"
    command = [sys.executable, "-c", program, *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout.readline() == "ready\n"
        yield child


def holding_database(folder, *, read_only):
    code = f"import duckdb\ndb = duckdb.connect(sys.argv[1], read_only={read_only})"
    return another_process(code, folder / layout.DATABASE)


def on_small_disk(disk, options):
    """The start of a command for which this folder is a file system of its own."""
    mount = f'mount -t tmpfs -o {options} tmpfs "$0" && exec "$@"'
    inside = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, disk]
    if not shutil.which("unshare") or subprocess.run([*inside, "true"], capture_output=True).returncode:
        pytest.skip("a small file system of one's own needs Linux, with user namespaces allowed")
    return inside


def talkbooth(*arguments, typed=""):
    command = [sys.executable, "-X", "utf8", "-m", "talkbooth.desktop", *map(str, arguments)]
    return subprocess.run(command, input=typed, capture_output=True, encoding="utf-8", timeout=120)
