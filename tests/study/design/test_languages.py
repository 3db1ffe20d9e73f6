import tomllib

import pytest

from talkbooth.inference.store.catalogue import catalogue
from talkbooth.study.base.errors import StudyError
from talkbooth.study.checks.language import language_risks
from talkbooth.study.design.languages import (
    in_language,
    is_a_scale,
    language,
    runs_right_to_left,
    shipped,
    values_in,
)
from talkbooth.study.design.loading import load_study
from talkbooth.study.design.texts import PLACEHOLDER
from talkbooth.study.lifecycle.study_folder import create_study, template_names
from talkbooth.study.record import flags
from tests.study.fakes import write_study

ENGLISH = language("en")
SHOWN = {
    "prompt",
    "instructions",
    "debrief",
    "tasks",
    "choices",
    "points",
    "general",
    "semantic",
    "paralinguistic",
    "ambient",
}


@pytest.mark.parametrize("code", ["de", "es", "fr", "pt", "zh", "hi", "ar"])
def test_a_language_has_every_text_with_its_placeholders_and_voices_and_fonts_of_its_own(code, tmp_path):
    own = language(code)
    assert (
        code in shipped()
        and list(own.texts) == list(ENGLISH.texts)
        and list(own.phrases) == list(ENGLISH.phrases)
    )
    for key, text in ENGLISH.texts.items():
        assert sorted(PLACEHOLDER.findall(own.texts[key])) == sorted(PLACEHOLDER.findall(text)), key
    assert len(set(own.all_phrases)) == len(ENGLISH.all_phrases)
    assert all(catalogue()[name].file.startswith(f"{code}/") for name in own.voices)
    create_study(tmp_path, "voice-mos", code=code)
    study = load_study(tmp_path)
    assert [x.voice for x in study.settings.systems] == own.voices and study.texts("continue") == own.texts[
        "continue"
    ]
    assert [risk for risk in language_risks(study) if "model-translated" not in risk] == []
    assert flags.mentions(study.settings.blinding.identity_questions, f"{own.identity_questions[0]}?")
    assert runs_right_to_left(code) == (code == "ar")


@pytest.mark.parametrize("template", template_names())
def test_every_word_of_a_template_is_translated_and_comes_back(template, tmp_path):
    create_study(tmp_path, template)
    source = load_study(tmp_path).source
    german = in_language(in_language(source, "zh"), "de")
    values = (value for key, value in values_in(tomllib.loads(german)) if key[-1] in SHOWN)
    words = {each for value in values for each in (value if isinstance(value, list) else [value])}
    assert words <= set(language("de").all_phrases)
    load_study(tmp_path, german)
    assert load_study(tmp_path, in_language(german, "en")).settings == load_study(tmp_path).settings
    assert [x for x in german.splitlines() if x.startswith("#")] == [
        x for x in source.splitlines() if x.startswith("#")
    ]


def test_choosing_a_language_keeps_what_the_investigator_wrote_and_the_rules_on_what_it_translates(tmp_path):
    question = {
        "id": "Never",
        "prompt": "Mine?",
        "choices": ["Never", "Daily"],
        "accept": ["Daily"],
        "quota": {"Daily": 3},
    }
    study = write_study(tmp_path, screening=[question], blinding={"identity_questions": ["what are you"]})
    settings = load_study(tmp_path, in_language(study.source, "fr")).settings
    (asked,) = settings.screening
    assert (asked.id, asked.prompt.text, asked.accept, asked.quota) == (
        "Never",
        "Mine?",
        ("Chaque jour",),
        {"Chaque jour": 3},
    )
    assert (
        settings.blinding.identity_questions[:2] == ("what are you", "qui es-tu")
        and settings.responses.voice == "zqx-voice"
    )


def test_check_lists_what_would_still_show_in_english(tmp_path):
    create_study(tmp_path, "rubric")
    source = load_study(tmp_path).source.replace('language = "en"', 'language = "sw"')
    texts, words, items = language_risks(load_study(tmp_path, source + '\n[texts]\nyes = "Ndiyo"\n'))
    assert " no, " in texts and " yes, " not in texts and "console" not in texts
    assert "“Was it easy to follow by ear?”" in words and "items" in items


def test_a_language_that_whisper_lacks_makes_no_study(tmp_path):
    with pytest.raises(StudyError, match="no language 'klingon'"):
        create_study(tmp_path / "study", "demo", code="klingon")
    assert not (tmp_path / "study").exists()
    create_study(tmp_path / "study", "demo", code="pt-BR")
    assert load_study(tmp_path / "study").settings.language == "pt"


def test_the_usual_ordered_answers_are_known_for_a_scale():
    assert is_a_scale(["Strongly Disagree", "Unsure", "strongly agree"]) and is_a_scale(
        ["Nie", "Oft", "Täglich"]
    )
    assert not is_a_scale(["Good", "Red", "Blue"])
