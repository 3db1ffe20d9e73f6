"""The part of the methods that says what a session was like."""

from collections.abc import Iterator, Sequence

from talkbooth.inference.systems.shared_settings import language_name
from talkbooth.study.base.wording import listed, some
from talkbooth.study.design.blocks import PairBlock, QuestionnaireBlock, RatingBlock
from talkbooth.study.design.settings import Settings
from talkbooth.study.reporting.report.data import ReportData
from talkbooth.study.reporting.report.sections.turn_taking import turn_taking

_MODES = {"both": "heard and read", "speech": "heard", "text": "read"}


def procedure(data: ReportData, settings: Settings) -> Iterator[str]:
    kinds = [system.nouns() for system in settings.systems]
    counts = [some(kinds.count(words), *words) for words in dict.fromkeys(kinds)]
    which = f", each a {kinds[0][0]}" if len(counts) == 1 else f": {listed(counts)}"
    yield f"The study compared {len(kinds)} systems{which}. Its language was {language_name(settings.language)}."
    blocks = [block for block in settings.trial_blocks.values() if not block.practice and block.trials]
    parts: dict[str, int] = {}
    for block in blocks:
        source = "sentences from a fixed list" if settings.reads_sentences else _source(block)
        parts[source] = parts.get(source, 0) + block.trials
    split = listed([f"{trials} with {words}" for words, trials in parts.items()])
    which = f", with {next(iter(parts))}" if len(parts) == 1 else f": {split}"
    yield f"A full session had {some(sum(parts.values()), 'counted trial')}{which}."
    practice = sum(block.trials for block in settings.trial_blocks.values() if block.practice)
    checks = sum(block.attention_checks for block in settings.pair_blocks.values())
    if extras := [
        some(n, noun) for n, noun in ((practice, "practice trial"), (checks, "attention check")) if n
    ]:
        yield f"It also had {listed(extras)}."
    if any(block.items for block in blocks):
        yield "Responses to the fixed set were made once, so everyone judged the same ones."
        if len({x["fingerprint"] for each in data.periods for x in each.setup.systems.values()}) > len(kinds):
            yield "A system's responses were made anew when its settings changed."
    if data.count("attempts JOIN people USING (session) WHERE synthetic"):
        yield "Questions of that set were spoken by a synthetic voice."
    if data.count("responses JOIN people USING (session) WHERE turn > 1"):
        yield "In a dialogue, each system got its own earlier replies and never another's."
    if pairs := [block for block in blocks if isinstance(block, PairBlock)]:
        yield from _pairs(settings, pairs)
    if rated := [block for block in blocks if isinstance(block, RatingBlock)]:
        yield from _ratings(settings, rated)
    if talked := [block for block in blocks if block.hands_free]:
        yield from _hands_free(settings, talked)
        yield from turn_taking(data)
    yield from _questionnaires(settings)
    if settings.responses.same_words:
        yield "One reply was made for each question, and each system's voice read the same words."
    if settings.session.headphone_check:
        yield "Only those who passed a headphone check with tones in opposite phase took part."
    if settings.questions.confirm:
        yield "Participants confirmed each question's transcript, or asked again, before the responses were shown."
    yield from _blinding_options(data, settings)


def _questionnaires(settings: Settings) -> Iterator[str]:
    for number, block in enumerate(settings.blocks, start=1):
        if isinstance(block, QuestionnaireBlock):
            size = some(len(settings.questionnaire(block.questionnaire).items), "item")
            when = (
                "after each system, and about that system"
                if block.after_each_system
                else f"as block {number}"
            )
            yield f"The questionnaire {block.questionnaire} ({size}) was filled in {when}."


def _source(block: PairBlock | RatingBlock) -> str:
    if block.items:
        return "questions from a fixed set"
    if block.hands_free:
        length = f"{'up to ' if block.end_early else ''}{block.limit_s} seconds"
        cards = " on tasks with tools" if block.tool_tasks else " on task cards" if block.tasks else ""
        return f"hands-free conversations of {length}{cards}"
    words = "spoken questions prompted by task cards" if block.tasks else "free spoken questions"
    if isinstance(block, RatingBlock) and block.seconds:
        return f"{words} for {block.seconds} seconds"
    return f"{words} over {block.turns} turns" if block.turns > 1 else words


def _pairs(settings: Settings, blocks: Sequence[PairBlock]) -> Iterator[str]:
    if len(settings.systems) == 2:
        yield "The schedule balanced the sides."
    elif settings.session.design == "one_pair":
        yield "Each participant judged one pair of systems throughout, and the schedule balanced pairs and sides."
    else:
        yield "The pair of systems rotated from trial to trial, and the schedule balanced pairs and sides."
    bad = sum(block.both_bad for block in blocks)
    choices = "chose the better one or a tie"
    if bad:
        choices = (
            f"chose the better one, a tie or{', in some blocks,' if bad < len(blocks) else ''} “both are bad”"
        )
    got = _MODES[settings.responses.mode]
    ways = dict.fromkeys(
        "talked with two systems in turn," if block.hands_free else f"{got} two responses" for block in blocks
    )
    yield f"In each comparison the participant {' or '.join(ways)} labelled only A and B, and {choices}."
    if by_turn := sum(block.vote == "each_turn" for block in blocks):
        yield f"{'In some blocks they' if by_turn < len(blocks) else 'They'} voted after every turn."
    if asking := sum(block.reasons for block in blocks):
        yield f"{'In some blocks they' if asking < len(blocks) else 'They'} were then asked why."


def _ratings(settings: Settings, blocks: Sequence[RatingBlock]) -> Iterator[str]:
    scales = dict.fromkeys(name for block in blocks for name in block.scales)
    ways = [f"on the {'scales' if len(scales) > 1 else 'scale'} {listed(list(scales))}"] if scales else []
    if any(block.rubric for block in blocks):
        ways.append("against yes-or-no criteria")
    met = dict.fromkeys("talked with" if x.hands_free else _MODES[settings.responses.mode] for x in blocks)
    rated = f", and rated it {' and '.join(ways)}" if ways else ""
    yield (
        f"In each rating trial the participant {' or '.join(met)} one unnamed system{rated}. "
        "The systems came in balanced order."
    )


def _hands_free(settings: Settings, blocks: Sequence[PairBlock | RatingBlock]) -> Iterator[str]:
    yield "In a hands-free conversation the microphone stayed open, and each system answered at its own speed."
    captioned = sum(block.captions for block in blocks) if settings.responses.mode == "both" else 0
    if captioned:
        yield f"Captions were shown{' in some blocks' if captioned < len(blocks) else ''}."
    else:
        yield "No captions were shown."
    if settings.machine.loudspeakers:
        yield "Echo was removed from the microphone's sound with WebRTC's canceller."


def _blinding_options(data: ReportData, settings: Settings) -> Iterator[str]:
    mode, blinding = settings.responses.mode, settings.blinding
    if blinding.reveal:
        yield "The systems were named after each trial."
    by_key = [block for block in settings.trial_blocks.values() if not block.hands_free]
    if by_key and blinding.timing != "equal":
        yield "Each response was shown with the delays that it had when it ran alone."
    elif any(isinstance(block, PairBlock) for block in by_key):
        yield "Neither response of a pair was shown until both were ready to start."
    blinding_options = [
        words
        for words, used in (
            ("removing formatting", blinding.clean_text),
            ("matching loudness", blinding.match_loudness and mode != "text"),
            ("trimming silences", blinding.trim_silence and mode != "text"),
        )
        if used
    ]
    voices = {system.voice for system in data.systems}
    if len(voices) == 1 and (voice := voices.pop()):
        blinding_options.append(f"speaking all in one synthetic voice ({voice})")
    if blinding_options:
        yield f"Responses were made alike by {listed(blinding_options)}."
    if not all(system.replies_folder() for system in settings.systems):
        yield f"A generated response ended with the sentence that reached {settings.responses.max_words} words."
    if any(not block.items for block in settings.trial_blocks.values()):
        yield f"Spoken questions were transcribed for the record with {settings.questions.whisper}."
    if settings.questions.quick_decoding:
        yield "Speech was recognised with greedy decoding in a shortened window, which can change a transcript."
    if settings.questions.transcribe_early:
        yield "Transcription began while the participant was speaking, which can change a transcript."
    yield "The tables of settings give every value, with any that an amendment changed."
