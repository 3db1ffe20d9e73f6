"""Taking what the listener did not hear out of a realtime server's history."""

from collections.abc import Iterable

from talkbooth.inference.systems.realtime.channel import Channel, Event
from talkbooth.inference.systems.realtime.reply import ServerReply

# How long a server has to confirm its first truncation. It must be over before the user's turn is.
CONFIRM_S = 0.6


class UnheardSpeech:
    """Some servers ignore or refuse a truncation. There the item is replaced by the words that were heard."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._truncates: bool | None = None
        self._unconfirmed: list[tuple[float, str, str]] = []
        self._seen: set[str] = set()

    def remove(self, reply: ServerReply, place_s: float, now_s: float) -> None:
        """All of the reply after this place."""
        self._seen.update(reply.items)
        for item, (start_s, end_s) in reply.items.items():
            # The server may have more of a cancelled item than it sent.
            is_open = end_s == reply.seconds and not reply.whole
            heard_ms = int(1000 * (min(place_s, end_s) - start_s))
            if heard_ms <= 0:
                self._delete(item)
            elif place_s < end_s - 0.001 or is_open:
                fields = {"item_id": item, "content_index": 0, "audio_end_ms": heard_ms}
                self._channel.send("conversation.item.truncate", refusable=True, **fields)
                if not self._truncates:
                    words = reply.given.heard(place_s).removeprefix(reply.given.heard(start_s)).strip()
                    self._unconfirmed.append(
                        (now_s + (CONFIRM_S if self._truncates is None else 0), item, words)
                    )

    def remove_late(self, response: Event, playing: Iterable[ServerReply]) -> None:
        """The messages of a cancelled response whose sound had not begun to come."""
        seen = self._seen.union(*(reply.items for reply in playing))
        for item in response.get("output") or ():
            if item.get("type") == "message" and item.get("id") not in seen:
                self._delete(item.get("id"))

    def confirm(self) -> None:
        self._truncates, self._unconfirmed = True, []

    def follow_up(self, now_s: float) -> None:
        while self._unconfirmed and self._unconfirmed[0][0] <= now_s:
            (_, item, words), self._truncates = self._unconfirmed.pop(0), False
            if words:
                self._channel.add_text("assistant", words, refusable=True, previous_item_id=item)
            self._delete(item)

    def _delete(self, item: str) -> None:
        self._channel.send("conversation.item.delete", refusable=True, item_id=item)
