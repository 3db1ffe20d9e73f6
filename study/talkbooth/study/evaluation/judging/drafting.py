"""Criteria that a model drafts for items, and the investigator's approval of them."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.sound_files import read_sound
from talkbooth.inference.base.system import Turn
from talkbooth.inference.systems.shared_settings import digest, language_name
from talkbooth.inference.text.thoughts import without_thoughts
from talkbooth.resources.progress import Progress, no_progress
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.dialogues import Item
from talkbooth.study.design.schedule import derive_seed
from talkbooth.study.design.study import Study
from talkbooth.study.evaluation.judging import prompts
from talkbooth.study.evaluation.judging.judge import Judge
from talkbooth.study.evaluation.judging.run import only_judge
from talkbooth.study.record import database, layout, study_log
from talkbooth.study.record.events import Approved, Drafted
from talkbooth.study.record.journal import Journal
from talkbooth.study.responses.batch import CALL_FAILURES, BatchCounts, run_batch

_LONGEST = 160
_IN_ENGLISH = '"Does the assistant "'
_LINE = re.compile(r"(?:[-*•]|\d+[.)])?\s*(\S.{8,300}[?？؟])")


@dataclass(frozen=True)
class Criterion:
    """A model-written criterion. `name` is its item's id and its number, which it keeps as more are drafted."""

    name: str
    items: str
    item: str
    text: str
    model: str
    approved: bool
    outdated: bool
    """Its item has changed since."""


def item_sets(study: Study) -> dict[str, Mapping[str, Item]]:
    sets = {study.settings.trial_blocks[number].items or "": items for number, items in study.items.items()}
    if not sets:
        raise StudyError(
            f"{study.folder} has no block with `items`, and only items have criteria of their own."
        )
    return sets


def draft(study: Study, judge: Judge, count: int, progress: Progress = no_progress) -> BatchCounts:
    """Draft for each item that this model has not drafted for as it is now."""
    run = layout.new_writer()

    def draft_for(job: tuple[str, Item]) -> str | None:
        name, item = job
        try:
            criteria = _ask(study, judge, item, count)
        except CALL_FAILURES as error:
            return f"Item {item.id}: {error}"
        with contextlib.closing(Journal(layout.run_journal(study.folder, run), run)) as journal:
            journal.append(
                Drafted(key=_key(item), items=name, item=item.id, model=judge.name, criteria=criteria)
            )
        return None

    with only_judge(study.folder):
        made = {(each.items, each.item, each.key) for each in _drafts(study) if each.model == judge.name}
        counts = run_batch(
            judge.name,
            "items",
            ((name, item) for name, items in item_sets(study).items() for item in items.values()),
            draft_for,
            is_done=lambda job: (job[0], job[1].id, _key(job[1])) in made,
            on_server=bool(judge.url),
            progress=progress,
        )
    database.update(study.folder)
    return counts


def drafted(study: Study) -> list[Criterion]:
    """In the order of the items."""
    sets, approvals, drafts = item_sets(study), _approvals(study), _drafts(study)
    found = []
    for name, items in sets.items():
        for item in items.values():
            own = [each for each in drafts if (each.items, each.item) == (name, item.id)]
            sources = {text: each for each in own for text in each.criteria}
            approved = approvals[name, item.id].criteria if (name, item.id) in approvals else ()
            # An approval holds even if the run that drafted it has gone, so it must stay in reach.
            for number, text in enumerate(dict.fromkeys([*sources, *approved]), start=1):
                source = sources.get(text)
                found.append(
                    Criterion(
                        name=(f"{name}/" if len(sets) > 1 else "") + f"{item.id}:{number}",
                        items=name,
                        item=item.id,
                        text=text,
                        model=source.model if source else "unknown",
                        approved=text in approved,
                        outdated=source is not None and source.key != _key(item),
                    )
                )
    return found


def decide(study: Study, names: Sequence[str] | None, *, approve: bool, author: str | None = None) -> int:
    """Approve or take back these criteria, all of an item's, or with None all. Returns how many changed."""
    with layout.deciding(study.folder):
        criteria, approvals = drafted(study), _approvals(study)
        if not criteria:
            raise StudyError(f'Nothing is drafted yet. Start with: talkbooth criteria draft "{study.folder}"')
        called = {each: {each.name, each.name.rpartition(":")[0]} for each in criteria}
        if unknown := [name for name in names or () if not any(name in own for own in called.values())]:
            raise StudyError(
                f"No drafted criterion or item is named {', '.join(map(repr, unknown))}. "
                f'See the names with: talkbooth criteria list "{study.folder}"'
            )
        chosen = (each for each in criteria if names is None or not called[each].isdisjoint(names))
        changed = [each for each in chosen if each.approved != approve]
        for items, item in dict.fromkeys((each.items, each.item) for each in changed):
            own = (each for each in criteria if (each.items, each.item) == (items, item))
            texts = tuple(each.text for each in own if (approve if each in changed else each.approved))
            number = approvals[items, item].number + 1 if (items, item) in approvals else 1
            entry = Approved(
                items=items, item=item, criteria=texts, author=study_log.author(author), number=number
            )
            study_log.log(study.folder, entry)
    database.update(study.folder)
    return len(changed)


def _ask(study: Study, judge: Judge, item: Item, count: int) -> tuple[str, ...]:
    judge.load()
    said = []
    for turn in item.turns:
        lines = (
            judge.runtime.transcribe(read_sound(line.audio))
            if line.audio and not line.text
            else line.text or ""
            for line in turn.lines
        )
        said.append(prompts.Utterance("User", " ".join(lines), cues=turn.cues))
    tested = f" The test is of {prompts.quoted(item.capability)}." if item.capability else ""
    english = study.settings.language == "en"
    form = f"that start with {_IN_ENGLISH}" if english else f"in {language_name(study.settings.language)}"
    request = (
        f"A user says this to a voice assistant:\n{prompts.written(said)}\n\n"
        f"Write a checklist for grading the assistant's replies to this user.{tested} Give {count} different "
        f"short yes-or-no questions {form}, one to a line. Each names one specific thing that a good reply does."
    )
    opening = _IN_ENGLISH if english else r"[^\n?？؟ 0-9*-]"
    grammar = (
        f'root ::= line ("\\n" line){{{count - 1}}}\nline ::= {opening} [^\\n?？؟]{{8,{_LONGEST}}} [?？؟]'
    )
    answer = judge.ask([Turn("user", text=request)], grammar, derive_seed(study.settings.seed, item.id))
    matches = [
        _LINE.fullmatch(line.strip()) for line in without_thoughts(answer).splitlines() if line.strip()
    ]
    if not matches or not all(matches):
        raise ResponseError("The model's answer is not a list of questions.")
    return tuple(dict.fromkeys(match[1] for match in matches if match))[:count]


def _key(item: Item) -> str:
    return digest([[(turn.sha256, turn.cues) for turn in item.turns], item.capability])


def _drafts(study: Study) -> list[Drafted]:
    return study_log.facts_in(layout.run_journals(study.folder), Drafted)


def _approvals(study: Study) -> dict[tuple[str, str], Approved]:
    in_order = sorted(study_log.entries(study.folder, Approved), key=lambda entry: entry.number)
    return {(entry.items, entry.item): entry for entry in in_order}
