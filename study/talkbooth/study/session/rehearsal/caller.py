"""What a simulated participant does in one hands-free conversation."""

from collections.abc import Iterator, Sequence

from talkbooth.inference.base.sound import Sound
from talkbooth.study.responses.live_conversation import LiveConversation
from talkbooth.study.session.rehearsal.devices import ClipMicrophone

# Before speaking, and into a reply before interrupting it.
PAUSE_S = 0.8
INTERRUPT_AFTER_S = 1.5
# For a reply to start.
PATIENCE_S = 20.0
LONGEST_REPLY_S = 120.0
# One reply in so many is interrupted.
INTERRUPT_EVERY = 3


def call(live: LiveConversation, microphone: ClipMicrophone, clips: Sequence[Sound]) -> Iterator[None]:
    """Speaks each clip, and listens to its reply. It yields whenever time has to pass."""

    def pause(seconds: float) -> Iterator[None]:
        until = live.seconds + seconds
        while live.seconds < until:
            yield

    yield from pause(PAUSE_S)
    for number, clip in enumerate(clips, start=1):
        microphone.say(clip)
        while microphone.speaking:
            yield
        said_s = live.seconds
        while not live.assistant_speaking and live.seconds < said_s + PATIENCE_S:
            yield
        if number % INTERRUPT_EVERY == 2 and number < len(clips):
            yield from pause(INTERRUPT_AFTER_S)
            continue
        while live.replying and live.seconds < said_s + LONGEST_REPLY_S:
            yield
        yield from pause(PAUSE_S)
