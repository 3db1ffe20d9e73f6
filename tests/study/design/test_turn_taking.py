import json

import pytest

from talkbooth.study.base.errors import StudyError
from talkbooth.study.lifecycle import protocol
from tests.study.fakes import SYSTEMS, FakeRuntime, system, write_study

HANDS_FREE = [{"trials": 1, "hands_free": True}]


def setup_of(folder, **tables):
    study = write_study(folder, **tables)
    return protocol.setup_of(study, FakeRuntime(study).descriptions)


def policies(**own):
    """One model twice, the second time with these keys."""
    return [system(0), system(1, model=system(0)["model"], turn_taking=own)]


def test_two_policies_on_one_model_are_two_systems_and_each_records_what_applied(tmp_path):
    systems = policies(delay_s=0.5, silence_s=0.8)
    setup = setup_of(
        tmp_path, blocks=HANDS_FREE, systems=systems, turn_taking={"silence_s": 1, "thinking_s": 2}
    )
    plain, delayed = (setup.systems[name] for name in SYSTEMS[:2])
    assert plain["fingerprint"] != delayed["fingerprint"]
    keys = [f"turn_taking.{key}" for key in ("delay_s", "silence_s", "thinking_s", "interruptions")]
    assert [plain["settings"][key] for key in keys] == [0, 1, 2, "words"]
    assert [delayed["settings"][key] for key in keys] == [0.5, 0.8, 2, "words"]
    assert setup.settings["systems"][1]["turn_taking"] == {"delay_s": 0.5, "silence_s": 0.8}


def test_a_study_that_is_not_hands_free_records_nothing_of_it(tmp_path):
    assert "turn_taking" not in json.dumps(setup_of(tmp_path).model_dump())


@pytest.mark.parametrize(("own", "shared", "renewed"), [(0.5, {"silence_s": 1}, 0), (1.0, {}, 1)])
def test_an_amendment_renews_only_a_system_whose_policy_it_changes_alone(tmp_path, own, shared, renewed):
    before = setup_of(tmp_path, blocks=HANDS_FREE, systems=policies(delay_s=0.5))
    after = setup_of(tmp_path, blocks=HANDS_FREE, systems=policies(delay_s=own), turn_taking=shared)
    assert protocol.changes(before, after)
    assert protocol.renewed(before, after) == renewed


@pytest.mark.parametrize(
    ("own", "words"), [({"delay": 1}, "delay_s"), ({"silence_s": 0}, r"silence_s.*0\.2")]
)
def test_a_mistake_in_a_systems_policy_is_named(tmp_path, own, words):
    with pytest.raises(StudyError, match=words):
        write_study(tmp_path, blocks=HANDS_FREE, systems=policies(**own))
