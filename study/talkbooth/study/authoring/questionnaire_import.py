"""A questionnaire from a table with a row for each item, as the keys of a `[[questionnaires]]` table."""

import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.names import label_key
from talkbooth.study.base.tables import Row, read_table
from talkbooth.study.base.wording import listed, slug
from talkbooth.study.design.items import cell, refuse
from talkbooth.study.design.languages import language
from talkbooth.study.design.questionnaires import ItemEntry, Questionnaire
from talkbooth.study.design.toml_edits import add_entry

COLUMNS = {
    "prompt": ("prompt", "text", "statement", "wording", "item_text", "question_text", "question", "item"),
    "id": ("id", "item_id", "code", "name", "item", "question", "no", "nr", "number"),
    "kind": ("kind", "type"),
    "low": ("low", "left", "negative", "left_anchor"),
    "high": ("high", "right", "positive", "right_anchor"),
    "points": ("points", "choices", "options", "answers", "steps", "labels"),
    "subscale": ("subscale", "subscales", "factor", "dimension", "construct", "scale"),
    "reversed": ("reversed", "reverse", "reverse_scored", "reverse_coded", "inverted"),
    "optional": ("optional",),
    "least": ("least", "min", "minimum"),
    "most": ("most", "max", "maximum"),
}
USUAL_POINTS = 5
_MARKED = re.compile(r"\s*[(\[](r|rev\.?|reversed)[)\]]$", re.IGNORECASE)
_YES = {"yes", "y", "x", "true", "1", "r", "reversed", "reverse", "ja", "wahr", "oui", "vrai", "sí", "sim"}
_NO = {"", "no", "n", "false", "0", "nein", "falsch", "non", "faux", "não"}

Keys = dict[str, Any]


def scorings() -> dict[str, Keys]:
    text = files("talkbooth.resources").joinpath("questionnaires.toml").read_text(encoding="utf-8")
    return tomllib.loads(text)


def agreement_points(count: int, code: str) -> list[str]:
    """Five and seven have words. Any other number has them only at its ends."""
    words = list(language(code).phrases["agreement"])
    usual = {7: words, 5: [words[at] for at in (0, 1, 3, 5, 6)]}
    return usual.get(count) or [words[0], *map(str, range(2, count)), words[-1]]


def with_questionnaire(
    source: str, table: Path | None, scoring: str | None, name: str | None = None
) -> tuple[str, Questionnaire]:
    """The text of study.toml with one more questionnaire. With no table, `scoring` must come with its wording."""
    document = tomllib.loads(source)
    code, known = str(document.get("language", "en")), scorings()
    if scoring is not None and scoring not in known:
        raise StudyError(f"There is no scoring {scoring!r}. Choose from: {', '.join(known)}.")
    rules = known[scoring] if scoring else {}
    name = name or scoring or slug(table.stem if table else "") or "questionnaire"
    if any(str(each.get("id")).casefold() == name.casefold() for each in document.get("questionnaires", ())):
        raise StudyError(f"The study has a questionnaire {name!r} already. Give this one another id.")
    if table:
        rows = _rows(table)
    elif "statements" in rules and code == "en":
        rows = [Row([("prompt", text)], 0, name) for text in rules["statements"]]
    else:
        raise StudyError(
            f"The wording of {name} is not shipped in the study's language. Import it from a table."
        )
    keys = _questionnaire(rows, name, rules, code, str(table or name))
    try:
        return add_entry(source, ("questionnaires",), keys), Questionnaire.model_validate(keys)
    except ValidationError as error:
        raise StudyError(f"{table}: it {_reason(error)}.") from None


def _rows(path: Path) -> list[Row]:
    """Each with the cells that have a use, under our own names."""
    table = read_table(path, expect=(*COLUMNS["prompt"], *COLUMNS["low"]))
    # A column such as `item` holds the wording only where no other does.
    paired = any(each in table.columns for each in COLUMNS["low"])
    wording = COLUMNS["prompt"][:-1] if paired else COLUMNS["prompt"]
    found: dict[str, str] = {}
    for key, names in (COLUMNS | {"prompt": wording}).items():
        if column := next((x for x in names if x in table.columns and x not in found.values()), None):
            found[key] = column
    if not table:
        raise StudyError(f"{path} has no rows. Give it one for each item.")
    return [
        Row([(key, cell(row, (name,))) for key, name in found.items()], row.number, row.where)
        for row in table
    ]


def _questionnaire(rows: list[Row], name: str, rules: Mapping[str, Any], code: str, place: str) -> Keys:
    points = agreement_points(rules.get("points", USUAL_POINTS), code)
    items, subscales, turned, problems = [], dict[str, list[str]](), [], []
    spellings: dict[object, str] = {}
    for number, row in enumerate(rows, start=1):
        try:
            item, is_reversed = _item(row, number, code)
            TypeAdapter(ItemEntry).validate_python(item)
        except (StudyError, ValidationError) as error:
            problems.append(f"{row.where}: {_reason(error) if isinstance(error, ValidationError) else error}")
            continue
        items.append(item)
        turned += [item["id"]] if is_reversed else []
        for each in _split(row.get("subscale", "")):
            subscales.setdefault(spellings.setdefault(label_key(each), each), []).append(item["id"])
    refuse(problems)
    statements = [item for item in items if "kind" not in item]
    if len({tuple(item.get("points", points)) for item in statements}) == 1:
        points = next(iter([item.pop("points", points) for item in statements]))
    if rules:
        scored = _published(rules, items, turned, len(points), place)
    else:
        if turned and not subscales:
            subscales[name] = [item["id"] for item in items if item.get("kind") in (None, "differential")]
        if strays := set(turned).difference(*subscales.values()):
            raise StudyError(f"{place}: item {min(strays)!r} is reversed, and in no subscale. Give it one.")
        scored = [
            {"id": x, "items": own, "reversed": [y for y in own if y in turned]}
            for x, own in subscales.items()
        ]
    keys = {
        "id": name,
        "source": rules.get("source"),
        "points": points if statements else None,
        "items": items,
        "subscales": [{key: value for key, value in each.items() if value != []} for each in scored],
    }
    return {key: value for key, value in keys.items() if value}


def _published(
    rules: Mapping[str, Any], items: list[Keys], turned: list[str], points: int, place: str
) -> list[Keys]:
    ids, count = [item["id"] for item in items], max(each["items"][1] for each in rules["subscales"])
    if len(ids) != count:
        raise StudyError(
            f"{place} has {len(ids)} items, and this scoring is for {count}, in their published order."
        )
    if {
        item.get("steps", 7) if "low" in item else len(item.get("points", ())) or points for item in items
    } != {rules["points"]}:
        raise StudyError(f"{place}: this scoring is for items of {rules['points']} points.")
    scored = [
        each
        | {
            "items": ids[each["items"][0] - 1 : each["items"][1]],
            "reversed": [ids[at - 1] for at in each.get("reversed", ())],
        }
        for each in rules["subscales"]
    ]
    theirs = {name for each in scored for name in each["reversed"]}
    if turned and (differing := theirs ^ set(turned)):
        raise StudyError(
            f"{place} and this scoring differ on whether to reverse {listed(sorted(differing))}. "
            "Put the items in their published order, or import them with the table's own subscales."
        )
    return scored


def _item(row: Row, number: int, code: str) -> tuple[Keys, bool]:
    """With whether it is reversed."""
    prompt, marks = _MARKED.subn("", row.get("prompt", ""))
    kind = row.get("kind", "").casefold() or ("differential" if row.get("low") and not prompt else "likert")
    kind = {"semantic differential": "differential", "free text": "text"}.get(
        kind, kind.removesuffix(" choice")
    )
    item: Keys = {"id": row.get("id") or str(number), "kind": None if kind == "likert" else kind}
    item["prompt"] = None if kind == "differential" else prompt
    item |= {key: row.get(key) or None for key in ("low", "high") if kind != "likert"}
    item |= {
        key: _number(row[key]) for key in ("least", "most") if row.get(key) and kind in ("number", "slider")
    }
    labels = _split(row.get("points", ""))
    count = re.fullmatch(r"(?:1\s*(?:-|–|to)\s*)?(\d)(?:[.,]0+)?", row.get("points") or row.get("most", ""))
    if kind == "likert" and (labels or count or row.get("low")):
        item["points"] = (
            agreement_points(int(count[1]) if count else USUAL_POINTS, code)
            if count or not labels
            else labels
        )
        if row.get("low") and row.get("high") and (count or not labels):
            item["points"] = [row["low"], *map(str, range(2, len(item["points"]))), row["high"]]
        if len(item["points"]) < 2:
            raise StudyError(
                f"`points` is {row.get('points')!r}. Give a number from 2 to 9, or words with | between them."
            )
    elif kind == "differential" and count:
        item["steps"] = int(count[1])
    elif labels:
        item["choices"] = labels
    item["optional"] = _is_marked(row, "optional") or None
    return {key: value for key, value in item.items() if value is not None}, bool(marks) or _is_marked(
        row, "reversed"
    )


def _is_marked(row: Row, column: str) -> bool:
    mark = row.get(column, "").casefold()
    if mark not in _YES | _NO:
        raise StudyError(f"`{column}` is {row[column]!r}. Write yes or no, or leave it empty.")
    return mark in _YES


def _number(text: str) -> float:
    try:
        value = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        raise StudyError(f"{text!r} is not a number.") from None
    return int(value) if value.is_integer() else value


def _split(text: str) -> list[str]:
    return [each.strip() for each in re.split(r"[|;\n]", text) if each.strip()]


def _reason(error: ValidationError) -> str:
    first = error.errors()[0]
    key = next((part for part in reversed(first["loc"][1:]) if isinstance(part, str)), "")
    match first["type"]:
        case "union_tag_invalid":
            return f"there is no such kind. Choose from {first.get('ctx', {})['expected_tags']}."
        case "missing" | "string_too_short":
            return f"`{'prompt' if key == 'text' else key}` is empty. Fill it in."
        case "extra_forbidden":
            return f"this kind of item takes no `{key}`."
        case "value_error":
            return first["msg"].removeprefix("Value error, ")
    return f"`{key}`: {first['msg']}."
