"""What a study needs before any download, and the cards that the templates promise."""

import dataclasses
import re
import shutil

import pytest

from talkbooth.inference.base.cuda import Gpu
from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.machine import DESKTOP, GB, Hardware
from talkbooth.inference.runtime.memory_plan import plan
from talkbooth.inference.store import Store, catalogue
from talkbooth.resources.errors import Cause
from talkbooth.study.checks.needs import needs_of
from talkbooth.study.design.loading import load_study
from talkbooth.study.lifecycle.study_folder import create_study

LAPTOP = Hardware(None, 4 * GB, set(), {"onnxruntime": "1.32.0"}, 8 * GB)


def card(gb):
    """Cards are sold by the GiB. Less is free here than a desktop would leave."""
    total = gb * 2**30
    free = min(total - DESKTOP, (gb - 1) * GB)
    return Hardware(Gpu("Stated card", free, total), 8 * GB, {"cuda"}, {"onnxruntime-gpu": "1.26.0"}, 16 * GB)


def study_from(folder, template, edit=lambda text: text):
    create_study(folder, template)
    file = folder / "study.toml"
    file.write_text(edit(file.read_text(encoding="utf-8")), encoding="utf-8")
    return load_study(folder)


def as_commented(text, gb):
    """Each value that a comment gives for this card, put in the line below it."""
    changed, count = re.subn(rf'(?m)^#.* {gb} GB: (".+?").*\n(\w+ = ).*', r"\2\1", text)
    assert count
    return changed


def without_the_last_system(text):
    changed, count = re.subn(r"\[\[systems\]\]\n# 8 GB: delete this system(.+\n)+", "", text)
    assert count == 1
    return changed


@pytest.mark.parametrize(
    ("template", "gb", "edit", "on_cpu"),
    [
        ("arena", 12, lambda text: text, []),
        ("arena", 8, lambda text: without_the_last_system(as_commented(text, 8)), []),
        (
            "arena",
            8,
            lambda text: as_commented(text, 8).replace('device = "cuda"', 'device = "auto"'),
            ["voice"],
        ),
        ("arena", 24, lambda text: as_commented(text, 24), []),
        ("talk-arena", 12, lambda text: text, []),
        ("talk-arena", 24, lambda text: as_commented(text, 24), []),
        *(
            (name, 6, lambda text: text, [])
            for name in ("demo", "conversation", "hands-free", "multi-turn", "rubric")
        ),
    ],
)
def test_each_template_and_each_change_that_it_suggests_fits_its_card(tmp_path, template, gb, edit, on_cpu):
    study = study_from(tmp_path, template, edit)
    models = {name: catalogue()[name] for _, name in study.systems_config.wanted()}
    assert all(models[spec.model].projector for spec in study.systems_config.specs if spec.kind == "audio")
    devices = plan(
        study.systems_config, models, card(gb), study.settings.machine.device, None
    ).placement.devices
    assert [models[name].kind for name, device in devices.items() if device != "cuda"] == on_cpu


@pytest.fixture
def store(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=50 * GB))
    return Store(tmp_path / "no" / "home")


@pytest.mark.parametrize(
    ("hardware", "cause"), [(card(12), None), (card(8), Cause.MEMORY), (LAPTOP, Cause.GPU)]
)
def test_a_machine_is_judged_before_any_download(tmp_path, store, hardware, cause):
    needs = needs_of(study_from(tmp_path / "s", "arena"), store, hardware)
    assert [problem.cause for problem in needs.obstacles] == ([cause] if cause else [])
    assert len(needs.missing) == 5 and "About 9.8 GB" in needs.facts["Download"]
    assert "GPU memory" in needs.facts["Memory"] and "piper" not in needs.facts["Untested"]


def test_memory_that_another_program_holds_is_no_obstacle(tmp_path, store):
    busy = dataclasses.replace(card(12), gpu=Gpu("Stated card", 2 * GB, 12 * 2**30))
    needs = needs_of(study_from(tmp_path / "s", "arena"), store, busy)
    assert not needs.obstacles and "close other programs" in needs.facts["Memory"]


def test_the_disk_must_hold_a_conversion_and_what_has_arrived_counts(tmp_path, monkeypatch):
    study, store = study_from(tmp_path / "s", "demo"), Store(tmp_path / "home")
    usage = shutil.disk_usage(tmp_path)
    # More than the 1.35 GB of downloads, and less than their conversion takes.
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=2 * GB))
    assert [problem.cause for problem in needs_of(study, store, LAPTOP).obstacles] == [Cause.DISK_FULL]
    (downloads := store.folder / ".partial" / "smollm2-360m" / "downloads").mkdir(parents=True)
    with (downloads / "weights").open("wb") as file:
        file.truncate(300_000_000)
    needs = needs_of(study, store, LAPTOP)
    assert not needs.obstacles and "smollm2-360m 426 MB" in needs.facts["Download"]


def test_a_judge_that_is_too_large_is_named_and_stops_no_session(tmp_path, store):
    study = study_from(
        tmp_path / "s", "demo", lambda text: f'{text}\n[[judges]]\nname = "J"\nmodel = "gpt-oss-20b"'
    )
    needs = needs_of(study, store, LAPTOP)
    assert "gpt-oss-20b" in needs.missing and not needs.obstacles
    assert "Choose smaller models" in needs.facts["Judge 1"]


def test_an_unknown_model_is_refused_with_near_names(tmp_path, store):
    study = study_from(tmp_path / "s", "demo", lambda text: text.replace("piper-ljspeech", "piper-jon"))
    with pytest.raises(ModelError, match="Did you mean piper-john"):
        needs_of(study, store, LAPTOP)
