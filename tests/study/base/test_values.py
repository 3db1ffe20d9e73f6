import pytest

from talkbooth.study.base.marking.values import holds, read_value

DAYS = ("Monday", "Tuesday")
READINGS = {
    "time": {
        "19:00": [
            "7 pm",
            "7PM",
            "7 p.m.",
            "19:00",
            "19:00:00",
            "seven in the evening",
            "7:00 PM",
            19,
            "1900",
        ],
        "05:30": ["5:30 am", "5.30 a.m.", "five thirty", "half past five", "05:30", "530"],
        "18:45": ["a quarter to seven pm", "six forty-five tonight"],
        "00:10": ["ten past midnight", "12:10 am"],
        "12:00": ["noon", "12 pm", "twelve o'clock"],
        "15:00": ["three in the afternoon"],
        None: ["soon", "25:00", "7:75", "7 or 8", True],
    },
    "number": {
        6: ["six", "6", 6.0, "6 eggs"],
        2.5: ["two and a half", 2.5],
        None: ["some", "2 or 3", True, 1e300],
    },
    "boolean": {True: [True, "Yes"], False: ["false"], None: ["maybe", 2]},
    DAYS: {"Tuesday": ["tuesday", "next Tuesday."], None: ["Friday", "Monday or Tuesday"]},
    "text": {"Oat milk": [" Oat\nmilk "], None: [" ", "x" * 201, ["milk"], {}]},
}


@pytest.mark.parametrize(
    ("kind", "said", "value"),
    [(kind, said, value) for kind, each in READINGS.items() for value, ways in each.items() for said in ways],
)
def test_a_value_is_read_however_it_is_said_or_else_refused(kind, said, value):
    if value is None:
        with pytest.raises(ValueError, match="should be"):
            read_value(said, kind, "en")
    else:
        assert read_value(said, kind, "en") == value


def test_numbers_are_read_in_the_studys_language():
    assert [read_value(x, "number", "de") for x in ("sechs", "1,5", 1.125)] == [6, 1.5, 1.125]
    assert read_value("neunzehn Uhr", "time", "de") == "19:00"


@pytest.mark.parametrize(
    ("text", "wanted", "held"),
    [
        *((x, "eggs", True) for x in ("Egg", "EGGS.", "free-range eggs")),
        *(("tomato", "tomatoes", True), ("batteries", "battery", True), ("cookie", "cookies", True)),
        *(("shoe", "shoes", True), ("apples", "apple", True), ("glasses", "glass", True)),
        *(("Dentist's visit", "the dentist", True), ("room four", "Room 4", True), ("cab", "taxi|cab", True)),
        *(("eggplant", "eggs", False), ("milk", "oat milk", False), ("room 14", "room 4", False)),
    ],
)
def test_a_text_holds_the_wanted_words_whatever_their_case_and_number(text, wanted, held):
    assert holds(text, wanted, "en") == held
