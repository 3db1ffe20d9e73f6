"""Copies of a recurrent or hybrid model's state, which unlike a transformer's cannot be cut back to any token.

Without them, each change to a draft question would have such a model read its whole conversation again.
"""

import ctypes
from typing import Any

import llama_cpp as llama

MOST = 8
# The recurrent layers alone. A hybrid model's attention layers are cut back as usual.
_PART = llama.LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY


class Checkpoints:
    def __init__(self, context: Any, model: Any) -> None:
        self._context = context
        self._needed = llama.llama_model_is_recurrent(model) or llama.llama_model_is_hybrid(model)
        self._states: dict[int, Any] = {}
        """By the number of units that had been read, in rising order."""

    def save(self, length: int) -> None:
        if not self._needed:
            return
        if len(self._states) == MOST:
            # They stay dense near the end, where a draft changes, and one after a long prompt or history stays too.
            lengths = [0, *self._states, length]
            place = min(
                range(1, MOST + 1), key=lambda n: (lengths[n + 1] - lengths[n - 1]) / (length - lengths[n])
            )
            del self._states[lengths[place]]
        state = (ctypes.c_uint8 * llama.llama_state_seq_get_size_ext(self._context, 0, _PART))()
        if llama.llama_state_seq_get_data_ext(self._context, state, len(state), 0, _PART):
            self._states[length] = state

    def drop_after(self, length: int) -> None:
        self._states = {each: state for each, state in self._states.items() if each <= length}

    def restore(self) -> int:
        """Go back to the last one. Returns its length, or 0 if there is none to go back to."""
        length = max(self._states, default=0)
        state = self._states.get(length)
        if state and llama.llama_state_seq_set_data_ext(self._context, state, len(state), 0, _PART):
            return length
        self._states.clear()
        return 0
