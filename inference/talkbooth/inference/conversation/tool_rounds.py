"""One reply with tools: the system is asked again with the results of its calls, until it makes no more."""

import contextlib
import dataclasses
import threading
from collections.abc import Callable, Generator, Sequence

from talkbooth.inference.base.conversation import MOST_TOOL_ROUNDS
from talkbooth.inference.base.system import (
    Cut,
    Forgot,
    Phrase,
    Piece,
    Request,
    System,
    ToolCall,
    ToolRound,
)

MOST_CALLS_IN_A_ROUND = 8


def respond_with_tools(
    system: System,
    request: Request,
    cancel: threading.Event,
    make_calls: Callable[[Sequence[ToolCall]], ToolRound | None],
) -> Generator[Piece, None, None]:
    """The pieces of all rounds as one reply, without the calls. `make_calls` gives None to end it."""
    spoke = False
    while True:
        calls: list[ToolCall] = []
        *history, question = request.turns
        said = ""
        with contextlib.closing(system.respond(request, cancel)) as pieces:
            for piece in pieces:
                match piece:
                    case ToolCall():
                        calls = [*calls, piece][:MOST_CALLS_IN_A_ROUND]
                        continue
                    case Phrase(text=text):
                        if spoke and not said and text[:1].strip():
                            piece = dataclasses.replace(piece, text=f" {text}")
                        said += text
                    case Forgot():
                        del history[: 2 * piece.exchanges]
                    case Cut():
                        calls.clear()
                yield piece
        if not (calls and request.tools and request.may_call and (made := make_calls(calls))):
            return
        spoke |= bool(said)
        rounds = (*question.tool_rounds, dataclasses.replace(made, text=said.strip()))
        turns = (*history, dataclasses.replace(question, tool_rounds=rounds))
        request = dataclasses.replace(request, turns=turns, may_call=len(rounds) < MOST_TOOL_ROUNDS)
