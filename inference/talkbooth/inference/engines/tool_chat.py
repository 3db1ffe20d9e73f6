"""Tools, calls and results as the messages of a chat: in OpenAI's form, or in plain words for a model without one."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from talkbooth.inference.base.system import Request, Tool, ToolCall, ToolRound

Chat = list[dict[str, Any]]

_HOW_TO_CALL = """You can use these tools:
<tools>{tools}</tools>
To look something up or to change something for the user, you must call a tool. Then write only this:
<tool_call>[{{"name": "tool_name", "arguments": {{"parameter": "value"}}}}]</tool_call>
The list can hold several calls. You will be given their results, and then tell the user in plain words."""


def declared(tools: Iterable[Tool]) -> list[dict[str, Any]]:
    return [{"type": "function", "function": vars(tool).copy()} for tool in tools]


def tool_choice(request: Request) -> dict[str, str]:
    if request.must_call:
        return {"tool_choice": "required"}
    return {} if request.may_call else {"tool_choice": "none"}


def arguments_of(call: ToolCall) -> dict[str, Any]:
    """Empty, if they are no JSON object. Its result says so, and no template or server would take them."""
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return {}
    return arguments if isinstance(arguments, dict) else {}


def round_messages(tool_round: ToolRound, number: int, arguments: Callable[[ToolCall], object]) -> Chat:
    """`number` is its own within the chat. Mistral takes only ids of nine letters and digits."""
    calls = [
        {"id": f"c{number:06}{place:02}", "type": "function", **(call.echo or {})}
        | {"function": {"name": call.name, "arguments": arguments(call)}}
        for place, call in enumerate(tool_round.calls)
    ]
    results = (
        {"role": "tool", "tool_call_id": written["id"], "name": call.name, "content": result}
        for written, call, result in zip(calls, tool_round.calls, tool_round.results, strict=True)
    )
    return [{"role": "assistant", "content": tool_round.text, "tool_calls": calls}, *results]


def in_plain_words(chat: Chat, tools: Sequence[Tool]) -> Chat:
    """With the tools in the system prompt, and only the user and the assistant after it."""
    how = _HOW_TO_CALL.format(tools=json.dumps(declared(tools), ensure_ascii=False))
    head = int(chat[0]["role"] == "system")
    plain: Chat = [{"role": "system", "content": f"{chat[0]['content']}\n\n{how}" if head else how}]
    for each in chat[head:]:
        if each["role"] == "tool":
            earlier = f"{plain.pop()['content']}\n" if plain[-1]["role"] == "user" else ""
            plain.append(
                {"role": "user", "content": f"{earlier}<tool_response>{each['content']}</tool_response>"}
            )
        elif calls := each.get("tool_calls"):
            text = each["content"] + plain_calls([call["function"] for call in calls])
            plain.append({"role": "assistant", "content": text})
        else:
            plain.append(each)
    return plain


def plain_calls(calls: Sequence[dict[str, Any]]) -> str:
    return f"<tool_call>{json.dumps(calls, ensure_ascii=False)}</tool_call>"
