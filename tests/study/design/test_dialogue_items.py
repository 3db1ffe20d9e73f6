import csv
import itertools
from collections import Counter

import numpy as np
import pytest

from talkbooth.inference.base.sound import join, silence
from talkbooth.inference.base.sound_files import wav_bytes
from talkbooth.inference.speech import ambience
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.dialogues import DIMENSIONS, read_items
from talkbooth.study.design.schedule import schedules
from talkbooth.study.lifecycle.study_folder import create_study, open_study
from tests.study.fakes import tone, write_study


def table(folder, header, *rows):
    folder.mkdir(exist_ok=True)
    with (folder / "metadata.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])
    return folder


def test_a_missing_clip_a_gap_and_an_unknown_dimension_are_named_at_once_with_their_rows(tmp_path):
    rows = {
        ("a", 1, "Hi?", "gone.wav"): "gone.wav cannot be read",
        ("b", 2, "Hi?"): "item 'b' has turn 2 and no turn 1",
        ("c", 1, "Hi?", "", "emotional"): "there is no dimension 'emotional'",
        ("d", 1, "Hi?", "", "semantic"): None,
        ("d", 2, "Hi?", "", "Ambient"): "its dimension is 'Ambient' here and 'semantic' above",
        ("d", 4, "Hi?"): "item 'd' has turn 4 and no turn 3",
        ("e", 1, "Hi?", "", "", "thunder"): "there is no ambient sound 'thunder'",
        ("f", 1, "Hi?", "", "", "cafe.wav"): "cafe.wav cannot be read",
        ("g", 1, "Hi?", "", "", "rain", "loud"): "snr_db is 'loud'",
    }
    with pytest.raises(StudyError) as caught:
        read_items(table(tmp_path, "item turn text audio dimension ambient snr_db", *rows))
    expected = [(number, cause) for number, cause in enumerate(rows.values(), start=2) if cause]
    for line, (number, cause) in zip(str(caught.value).splitlines(), expected, strict=True):
        assert f"line {number}: " in line and cause in line


def test_rows_in_any_order_and_numbers_as_people_type_them_give_the_dialogue(tmp_path):
    (tmp_path / "Cafe.wav").write_bytes(wav_bytes(tone(1)))
    rows = [
        ("x", "2.0", "Ben", "Two.", "RAIN", "−2,5 dB"),
        ("x", 1, "Ana", "One.", "cafe.wav"),
        ("x", 1, "Ben", "Too."),
    ]
    (item,) = read_items(table(tmp_path, "Item Turn Speaker Text Ambient SNR-dB", *rows)).values()
    assert [(turn.text, turn.snr_db) for turn in item.turns] == [
        ("Ana: One.\nBen: Too.", 10),
        ("Ben: Two.", -2.5),
    ]
    assert (item.turns[0].ambient.is_file(), item.turns[1].ambient) == (True, "rain")


@pytest.mark.parametrize("snr_db", [-5, 0, 20])
@pytest.mark.parametrize("name", ambience.SYNTHETIC)
def test_ambient_sound_is_mixed_in_at_the_ratio_asked_for_and_never_clips(name, snr_db):
    speech = join([silence(1, 16000), tone(3, hertz=7013, level=0.9)])
    mixed = ambience.mix(speech, ambience.synthesise(name), snr_db).samples
    clean = np.pad(speech.samples, (len(mixed) - len(speech.samples)) // 2)
    gain = mixed @ clean / (clean @ clean)
    ratio = (gain * 0.9) ** 2 / 2 / np.mean((mixed - gain * clean) ** 2)
    assert 10 * np.log10(ratio) == pytest.approx(snr_db, abs=0.3)
    assert np.abs(mixed).max() < 1


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        ({"kind": "rating"}, "asks nothing"),
        ({"kind": "rating", "scales": ["joy"]}, "there is no scale 'joy'"),
        ({"kind": "rating", "rubric": True}, "the rubric has no criteria"),
        ({"kind": "rating", "rubric": True, "seconds": 60, "turns": 2}, "neither `turns` nor `items`"),
        ({"items": "items", "turns": 2}, "takes its turns from its items"),
        ({"items": "items"}, "item 'x' mixes sound with lines that have none"),
    ],
)
def test_a_block_that_cannot_run_is_refused(tmp_path, block, cause):
    table(tmp_path / "items", "item text ambient", ("x", "Hi?", "rain"))
    with pytest.raises(StudyError, match=r"blocks\[1\]") as caught:
        write_study(tmp_path, blocks=[{"trials": 1, **block}])
    assert cause in str(caught.value)


def test_the_starter_set_covers_three_dimensions_by_nine_scenarios_and_says_what_it_is(tmp_path):
    create_study(tmp_path, "rubric")
    items = open_study(tmp_path).items[1].values()
    scenarios = {item.scenario for item in items}
    assert sorted((x.dimension, x.scenario) for x in items) == sorted(
        itertools.product(DIMENSIONS, scenarios)
    )
    assert len(scenarios) == 9 and {len(item.turns) for item in items} == {2, 3}
    assert all(any(turn.ambient for turn in x.turns) == (x.dimension == "ambient") for x in items)
    assert all(
        word in (tmp_path / "items" / "README.txt").read_text() for word in ("synthetic", "model-written")
    )


def test_a_template_never_overwrites_a_folder_of_items(tmp_path):
    before = (table(tmp_path / "items", "item text", ("mine", "Hi?")) / "metadata.csv").read_bytes()
    with pytest.raises(StudyError, match="brings its own"):
        create_study(tmp_path, "multi-turn")
    assert (tmp_path / "items" / "metadata.csv").read_bytes() == before


@pytest.mark.parametrize("size", range(2, 7))
def test_rated_systems_take_each_place_and_follow_each_other_equally_often(tmp_path, size):
    block = {"kind": "rating", "trials": size, "rubric": True}
    study = write_study(tmp_path, systems=size, blocks=[block], rubric={"general": ["Good?"]})
    slots = [
        [x.system_a for x in trials] for trials in itertools.islice(schedules(study.settings, {}), 2 * size)
    ]
    assert all(len(set(order)) == size for order in slots)
    assert list(Counter(each for order in slots for each in enumerate(order)).values()) == [2] * size**2
    followers = Counter(each for order in slots for each in itertools.pairwise(order))
    assert list(followers.values()) == [2] * size * (size - 1)
