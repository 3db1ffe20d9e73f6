"""How long a session will take. This is an estimate from assumed paces, so a pilot is the better guide."""

import statistics

from talkbooth.study.design import rubric
from talkbooth.study.design.blocks import BreakBlock, PairBlock, QuestionnaireBlock, RatingBlock
from talkbooth.study.design.dialogues import Item
from talkbooth.study.design.questionnaires import TextItem
from talkbooth.study.design.study import Study

SPOKEN_WORDS_PER_S = 2.6
READ_WORDS_PER_S = 3.5
SHORT_REPLY_WORDS = 30
QUESTION_S = 15
"""To think of a question, ask it, and wait for the replies."""
CHOICE_S = 6
REASON_S = 15
BREAK_S = 60
SOUND_CHECK_S = 30
HEADPHONE_CHECK_S = 50
SHORT_CONVERSATION_S = 60
"""Of a hands-free one that the participant ends."""
TASK_S = 10


def session_minutes(study: Study) -> tuple[int, int]:
    """With short replies and conversations, and with all of them at the study's limits."""
    least, longest = _seconds(study, brief=True), _seconds(study, brief=False)
    return max(1, round(least / 60)), max(1, round(longest / 60))


def _seconds(study: Study, *, brief: bool) -> float:
    settings = study.settings
    words = min(SHORT_REPLY_WORDS, settings.responses.max_words) if brief else settings.responses.max_words
    pages = [
        settings.session.instructions,
        settings.session.debrief,
        *(x.instructions for x in settings.blocks),
    ]
    pages += [settings.consent.information] if settings.consent else []
    questions = len(settings.screening) + len(settings.closing) + settings.session.ask_recognition
    questions += len(study.consent_choices) if settings.consent else 0
    total = sum(len(page.text.split()) for page in pages if page) / READ_WORDS_PER_S + questions * CHOICE_S
    total += SOUND_CHECK_S if settings.session.sound_check and study.uses_microphone else 0
    total += HEADPHONE_CHECK_S if settings.session.headphone_check else 0
    reply_s = words / (READ_WORDS_PER_S if settings.responses.mode == "text" else SPOKEN_WORDS_PER_S)
    for number, block in enumerate(settings.blocks, start=1):
        if isinstance(block, BreakBlock):
            total += max(block.seconds, BREAK_S)
        elif isinstance(block, QuestionnaireBlock):
            total += 0 if block.after_each_system else _questionnaire_s(study, block)
        else:
            met = (
                2 * block.trials if isinstance(block, PairBlock) else min(block.trials, len(settings.systems))
            )
            total += met * sum(
                _questionnaire_s(study, x) for x in settings.questionnaires_after(number).values()
            )
            total += block.length * _trial_s(study, number, block, reply_s, brief=brief)
    return total


def _questionnaire_s(study: Study, block: QuestionnaireBlock) -> float:
    items = study.settings.questionnaire(block.questionnaire).items
    return sum(REASON_S if isinstance(each, TextItem) else CHOICE_S for each in items)


def _trial_s(
    study: Study, number: int, block: PairBlock | RatingBlock, reply_s: float, *, brief: bool
) -> float:
    items = list(study.items.get(number, {}).values())
    turns = statistics.fmean(len(item.turns) for item in items) if items else block.turns
    talk_s, asking_s = block.limit_s, 0 if study.settings.reads_sentences else QUESTION_S
    if block.hands_free:
        talk_s = TASK_S + (min(talk_s, SHORT_CONVERSATION_S) if brief and block.end_early else talk_s)
    if isinstance(block, PairBlock):
        votes = turns if block.vote == "each_turn" else 1
        return (2 * talk_s or turns * (asking_s + 2 * reply_s)) + votes * (
            CHOICE_S + (REASON_S if block.reasons else 0)
        )
    rated: list[Item | None] = [*items] or [None]
    asked = statistics.fmean(len(rubric.questions(study.settings, block, item)) for item in rated)
    return (talk_s or turns * (asking_s + reply_s)) + asked * CHOICE_S
