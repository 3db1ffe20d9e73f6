"""The methods, from what the sessions recorded. What was not recorded is not said."""

import importlib.metadata
import json
from collections.abc import Iterator

from talkbooth.inference.systems.roster import language_name
from talkbooth.study import protocol
from talkbooth.study.design.settings import Settings
from talkbooth.study.publishing.report.document import Block, Table, Text
from talkbooth.study.publishing.report.material import Material, day
from talkbooth.study.publishing.report.wording import listed, some
from talkbooth.study.record.events import Amended

_KINDS = {
    "cascade": (
        "cascade of speech recognition and a chat model",
        "cascades of speech recognition and a chat model",
    ),
    "audio": ("model that heard the audio itself", "models that heard the audio itself"),
    "recorded": ("set of replies recorded beforehand", "sets of replies recorded beforehand"),
    "server": ("model on a server", "models on a server"),
}
_MODES = {"both": "heard and read", "speech": "heard", "text": "read"}
_ENGINES = ("talkbooth", "faster-whisper", "llama-cpp-python", "piper-tts")


def methods(material: Material) -> Iterator[Block]:
    settings = material.settings
    if settings is None or not material.dates:
        return
    for sentences in (
        _participants(material, settings),
        _procedure(material, settings),
        _protocol(material),
        _statistics(material),
    ):
        if text := " ".join(sentences):
            yield Text(text)
    yield Table(
        "systems",
        "Systems",
        "The checksum is the start of the SHA-256 that Talkbooth keeps for the model's files.",
        "lllrrl",
        ("System", "Kind", "Model", "Temp.", "Top-p", "Checksum"),
        [
            (
                each.name,
                each.kind,
                ", ".join(filter(None, [each.model, each.quantization])) or "–",
                *("–" if value is None else f"{value:g}" for value in (each.temperature, each.top_p)),
                (each.sha256 or "–")[:12],
            )
            for each in material.systems
        ],
    )
    yield Table(
        "pipelines",
        "Speech recognition, voices and prompts",
        "",
        "llll",
        ("System", "Recognition", "Voice", "System prompt"),
        [
            (each.name, each.whisper or "–", each.voice or "–", each.prompt or "–")
            for each in material.systems
        ],
        folded=True,
    )


def _participants(material: Material, settings: Settings) -> Iterator[str]:
    ranking, simulated = material.analysis.ranking, material.analysis.simulated
    people, when = material.count("people"), "from" if " to " in (material.dates or "") else "on"
    if simulated:
        yield "This is a rehearsal: the participants and their votes were simulated, and no person took part."
    kind = "simulated " * simulated
    yield f"Sessions were held {when} {material.dates}, and {some(people, kind + 'participant')} began the trials."
    if ranking.votes:
        yield (
            f"The analysis rests on {some(ranking.votes, kind + 'vote')} from "
            f"{ranking.participants:,} of them."
        )
    asked, oral = material.count("people WHERE asked"), material.count("people WHERE witness IS NOT NULL")
    if simulated:
        return
    if asked:
        who = (
            "Each was"
            if asked == people
            else f"Of those who began, {asked:,} {'was' if asked == 1 else 'were'}"
        )
        how = f" ({oral:,} aloud, before a witness)" * bool(oral)
        yield f"{who} shown an information sheet and agreed to take part{how}."
    if asked < people:
        yield f"The software recorded no consent for {'the others' if asked else 'them'}."
    if rules := [question.id for question in settings.screening if question.accept or question.quota]:
        yield f"Entry depended on screening or quotas for: {listed(rules)}."


def _procedure(material: Material, settings: Settings) -> Iterator[str]:
    kinds = [system.kind for system in settings.systems]
    counts = [some(kinds.count(kind), *words) for kind, words in _KINDS.items() if kind in kinds]
    which = f", each a {_KINDS[kinds[0]][0]}" if len(counts) == 1 else f": {listed(counts)}"
    yield f"The study compared {len(kinds)} systems{which}. Its language was {language_name(settings.language)}."
    blocks = [block for block in settings.pair_blocks.values() if not block.practice and block.trials]
    sources = (
        ("free spoken questions", [block for block in blocks if not block.items and not block.tasks]),
        ("spoken questions prompted by task cards", [block for block in blocks if block.tasks]),
        ("questions from a fixed set", [block for block in blocks if block.items]),
    )
    parts = {words: sum(block.trials for block in own) for words, own in sources if own}
    split = listed([f"{trials} with {words}" for words, trials in parts.items()])
    which = f", with {next(iter(parts))}" if len(parts) == 1 else f": {split}"
    yield f"A full session had {some(sum(parts.values()), 'counted trial')}{which}."
    practice = sum(block.trials for block in settings.pair_blocks.values() if block.practice)
    checks = sum(block.attention_checks for block in settings.pair_blocks.values())
    if extras := [
        some(n, noun) for n, noun in ((practice, "practice trial"), (checks, "attention check")) if n
    ]:
        yield f"It also had {listed(extras)}."
    if len(kinds) == 2:
        yield "The schedule balanced the sides."
    elif settings.session.design == "one_pair":
        yield "Each participant judged one pair of systems throughout, and the schedule balanced pairs and sides."
    else:
        yield "The pair of systems rotated from trial to trial, and the schedule balanced pairs and sides."

    mode, blinding = settings.responses.mode, settings.blinding
    bad = sum(block.both_bad for block in blocks)
    choices = "chose the better one or a tie"
    if bad:
        choices = f"chose the better one, a tie or{', in some blocks,' * (bad < len(blocks))} “both are bad”"
    yield f"In each trial the participant {_MODES[mode]} two responses labelled only A and B, and {choices}."
    if asking := sum(block.reasons for block in blocks):
        yield (
            "They were then asked why."
            if asking == len(blocks)
            else "In some blocks they were then asked why."
        )
    if blinding.reveal:
        yield "The two systems were named after each trial."
    yield (
        "Neither response was shown until both were ready to start."
        if blinding.timing == "equal"
        else "Each response was shown with the delays that it had when it ran alone."
    )
    equalisers = [
        words
        for words, used in (
            ("removing formatting", blinding.clean_text),
            ("matching loudness", blinding.match_loudness and mode != "text"),
            ("trimming silences", blinding.trim_silence and mode != "text"),
        )
        if used
    ]
    voices = {system.voice for system in material.systems}
    if len(voices) == 1 and (voice := voices.pop()):
        equalisers.append(f"speaking all in one synthetic voice ({voice})")
    if equalisers:
        yield f"Responses were made alike by {listed(equalisers)}."
    if set(kinds) != {"recorded"}:
        yield f"A generated response ended with the sentence that reached {settings.responses.max_words} words."
    if any(not block.items for block in blocks):
        yield f"Spoken questions were transcribed for the record with {settings.questions.whisper}."


def _protocol(material: Material) -> Iterator[str]:
    versions = [json.loads(each) for (each,) in material.scope.rows("SELECT DISTINCT versions FROM people")]
    found = {name: sorted({each[name] for each in versions if name in each}) for name in _ENGINES}
    if software := [
        f"{name.replace('talk', 'Talk')} {'/'.join(each)}" for name, each in found.items() if each
    ]:
        yield f"The software installed was {listed(software)}."
    if material.analysis.simulated:
        return
    entries = material.scope.rows("SELECT time, details FROM log WHERE kind = 'amended'")
    history = sorted(
        ((Amended.model_validate_json(x), time) for time, x in entries), key=lambda x: x[0].number
    )
    before = None
    for entry, time in history:
        if before is None:
            yield f"The protocol was frozen on {day(time)} (fingerprint {entry.setup.fingerprint[:12]})."
        else:
            people = some(material.count(f"people WHERE amendment = {entry.number}"), "participant")
            changed = listed(protocol.changes(before.setup, entry.setup))
            yield f"Amendment {entry.number}, of {day(time)}, changed {changed}, and applied to {people}."
        before = entry
    if history:
        yield "The procedure above is the last that was run." if len(history) > 1 else "It was not amended."


def _statistics(material: Material) -> Iterator[str]:
    ranking = material.analysis.ranking
    if not ranking.models:
        return
    if causes := [f"{each.votes:,} {each.description}" for each in material.left_out]:
        yield f"Votes were left out as follows: {'; '.join(causes)}."
    yield (
        "Scores are Bradley–Terry coefficients, fitted by maximum likelihood with a tie or “both are bad” as half "
        "a win for each side."
    )
    if any(model.provisional for model in ranking.models):
        yield "Where no finite maximum existed, Firth's bias-reduced estimate stands in."
    if ranking.models[-1].group > 1:
        yield f"The systems fell into {ranking.models[-1].group} groups that never met, and each was fitted alone."
    if ranking.clustered_by:
        yield (
            f"The 95% intervals are clustered by {' and by '.join(ranking.clustered_by)}, with the CR2 sandwich "
            "estimator and Satterthwaite degrees of freedom."
        )
    else:
        yield (
            "There were too few participants to cluster by, so the 95% intervals take votes as independent and "
            "describe these participants only."
        )
    if len(ranking.differences) > 1:
        yield f"Differences between systems are Bonferroni-corrected for {len(ranking.differences):,} comparisons."
    yield f"The analysis was made with Talkbooth {importlib.metadata.version('talkbooth')}."
