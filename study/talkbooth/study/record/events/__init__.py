"""The facts that a journal holds. Their names and fields are a stored format: add, never rename.

A new field needs a default. If an older release would count wrongly by ignoring it, raise the journal's format.
"""

from talkbooth.study.record.events.base import (
    SIDES,
    ConsentChoice,
    EventPart,
    Fact,
    Level,
    Outcome,
    SessionKind,
    Setup,
    Side,
    Winner,
)
from talkbooth.study.record.events.conversation import (
    ConversationEnded,
    ConversationFact,
    ConversationStarted,
    Party,
    ReplyInterrupted,
    SpeechMeasured,
    ToolCalled,
    TurnSpoken,
)
from talkbooth.study.record.events.log import (
    Amended,
    Approved,
    Checked,
    Coded,
    Coding,
    Corrected,
    Excluded,
    Finding,
    Looked,
    Merged,
    Packed,
    Unblinded,
    Withdrawn,
)
from talkbooth.study.record.events.runs import (
    BenchmarkPlanned,
    Drafted,
    Generated,
    Graded,
    ItemFact,
    Judged,
    JudgeStarted,
    NotGenerated,
    Tested,
    Voiced,
)
from talkbooth.study.record.events.session import (
    Answered,
    Asked,
    Assignment,
    AttemptFact,
    Confirmed,
    Consented,
    Continued,
    Dictated,
    Failure,
    HeadphonesChecked,
    ItemAnswered,
    NoSpeech,
    Noted,
    PagePassed,
    Paused,
    PhraseTiming,
    Presented,
    Rated,
    Reasoned,
    ReasonTranscribed,
    Reconsidered,
    Replayed,
    Responded,
    Response,
    RoomMeasured,
    Scheduled,
    SessionFinished,
    SessionResumed,
    SessionStarted,
    Shown,
    Skipped,
    TimeUp,
    Voided,
    Voted,
    sitting,
)

__all__ = [
    "FACTS",
    "SIDES",
    "Amended",
    "Answered",
    "Approved",
    "Asked",
    "Assignment",
    "AttemptFact",
    "BenchmarkPlanned",
    "Checked",
    "Coded",
    "Coding",
    "Confirmed",
    "ConsentChoice",
    "Consented",
    "Continued",
    "ConversationEnded",
    "ConversationFact",
    "ConversationStarted",
    "Corrected",
    "Dictated",
    "Drafted",
    "EventPart",
    "Excluded",
    "Fact",
    "Failure",
    "Finding",
    "Generated",
    "Graded",
    "HeadphonesChecked",
    "ItemAnswered",
    "ItemFact",
    "JudgeStarted",
    "Judged",
    "Level",
    "Looked",
    "Merged",
    "NoSpeech",
    "NotGenerated",
    "Noted",
    "Outcome",
    "Packed",
    "PagePassed",
    "Party",
    "Paused",
    "PhraseTiming",
    "Presented",
    "Rated",
    "ReasonTranscribed",
    "Reasoned",
    "Reconsidered",
    "Replayed",
    "ReplyInterrupted",
    "Responded",
    "Response",
    "RoomMeasured",
    "Scheduled",
    "SessionFinished",
    "SessionKind",
    "SessionResumed",
    "SessionStarted",
    "Setup",
    "Shown",
    "Side",
    "Skipped",
    "SpeechMeasured",
    "Tested",
    "TimeUp",
    "ToolCalled",
    "TurnSpoken",
    "Unblinded",
    "Voiced",
    "Voided",
    "Voted",
    "Winner",
    "Withdrawn",
    "sitting",
    "sounds_of",
]


def sounds_of(fact: Fact) -> list[str]:
    """The sound files that it names, relative to the study."""
    match fact:
        case Asked() | Reasoned() | Answered() | Dictated() | Voiced() | ConversationStarted():
            names = [fact.audio]
        case Responded():
            names = [response.audio for response in fact.responses]
        case Generated():
            names = [fact.response.audio]
        case _:
            names = []
    return [name for name in names if name]


def _descendants(base: type[Fact]) -> list[type[Fact]]:
    return [found for child in base.__subclasses__() for found in (child, *_descendants(child))]


FACTS = {fact.TYPE: fact for fact in _descendants(Fact) if "TYPE" in vars(fact)}
