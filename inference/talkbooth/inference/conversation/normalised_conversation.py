"""Equal text and loudness for a system that takes turns by itself."""

import dataclasses

from talkbooth.inference.base.conversation import Conversation, ConversationEvent, ReplyEnded, ReplyPhrase
from talkbooth.inference.base.sound import Samples
from talkbooth.inference.base.system import Phrase
from talkbooth.inference.speech.levelling import RunningLeveller
from talkbooth.inference.speech.normalised_system import BlindingOptions
from talkbooth.inference.text.normaliser import Normaliser


class NormalisedConversation:
    """No sound is trimmed, cut or held back, since its timing is what is measured."""

    def __init__(self, conversation: Conversation, options: BlindingOptions, language: str) -> None:
        self._conversation, self._options, self._language = conversation, options, language
        self._leveller = RunningLeveller()
        self._reply = 0
        self._normaliser = Normaliser(clean=options.clean_text, language=language)

    @property
    def busy(self) -> bool:
        return bool(getattr(self._conversation, "busy", False))

    def hear(self, samples: Samples) -> None:
        self._conversation.hear(samples)

    def poll(self) -> list[ConversationEvent]:
        events: list[ConversationEvent] = []
        for event in self._conversation.poll():
            if isinstance(event, ReplyPhrase):
                event = ReplyPhrase(event.reply, self._equalised(event.reply, event.phrase))
            elif isinstance(event, ReplyEnded) and (rest := self._equalised(event.reply, Phrase(""))).text:
                events.append(ReplyPhrase(event.reply, rest))
            events.append(event)
        return events

    def played(self, reply: int, seconds: float, *, over: bool) -> None:
        self._conversation.played(reply, seconds, over=over)

    def close(self) -> None:
        self._conversation.close()

    def _equalised(self, reply: int, phrase: Phrase) -> Phrase:
        if reply != self._reply:
            self._reply = reply
            self._normaliser = Normaliser(clean=self._options.clean_text, language=self._language)
        words = self._normaliser.feed(phrase.text) + ([] if phrase.unfinished else self._normaliser.finish())
        sound = phrase.sound if self._options.speech else None
        if sound and self._options.match_loudness:
            sound = self._leveller.feed(sound)
        return dataclasses.replace(phrase, text="".join(x for x in words if isinstance(x, str)), sound=sound)
