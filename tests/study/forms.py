"""A questionnaire with an item of every kind, for tests."""

POINTS = ["Disagree", "Neutral", "Agree"]
EVERY_KIND = {
    "id": "ux",
    "points": POINTS,
    "items": [
        {"id": "easy", "prompt": "It was easy."},
        {"id": "hard", "prompt": "It was hard."},
        {"id": "fun", "prompt": "It was fun.", "optional": True},
        {"id": "dull", "kind": "differential", "low": "dull", "high": "lively", "steps": 5},
        {
            "id": "use",
            "kind": "single",
            "prompt": "Would you use it?",
            "choices": ["No", "Maybe", "Yes"],
            "ordered": True,
        },
        {"id": "where", "kind": "multiple", "prompt": "Where?", "choices": ["Home", "Car", "Work"]},
        {"id": "price", "kind": "number", "prompt": "What would you pay?", "least": 0, "most": 50},
        {"id": "trust", "kind": "slider", "prompt": "How far do you trust it?"},
        {"id": "words", "kind": "text", "prompt": "Describe it.", "optional": True},
    ],
    "subscales": [
        {"id": "ease", "items": ["easy", "hard", "fun"], "reversed": ["hard"], "least": 0, "most": 100}
    ],
}
SHORT = {
    "id": "short",
    "points": POINTS,
    "items": EVERY_KIND["items"][:2],
    "subscales": [{"id": "short", "items": ["easy", "hard"], "reversed": ["hard"]}],
}


def block(form, **keys):
    return {"kind": "questionnaire", "questionnaire": form["id"], **keys}


def fill_rows(driver, *points):
    for row, point in zip(driver.view.rows, points, strict=False):
        driver.press(row.points[point - 1].value)
    driver.press()
