"""The settings of turn-taking, as a study file states them."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field


class TurnTaking(BaseModel):
    """When a system speaks and yields in a hands-free block. A system can have its own."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    silence_s: float = Field(
        0.8, ge=0.2, le=10, description="The silence that ends a turn whose sentence sounds finished."
    )
    thinking_s: float = Field(
        1.0, ge=0, le=10, description="How much longer it waits if the sentence sounds unfinished."
    )
    interruptions: Literal["words", "any_speech", "never"] = Field(
        "words",
        description="What stops a reply. With `words`, it carries on after a backchannel such as “mm-hm”. "
        "With `never`, it does not listen while it speaks.",
    )
    speculate: bool = Field(
        True, description="Start the reply in the silence, and throw it away if the person goes on."
    )
    quick_decoding: bool = Field(
        True, description="As under `[questions]`, for hands-free turns. They are transcribed at every pause."
    )
    delay_s: float = Field(
        0, ge=0, le=30, description="Added before every reply, to find what latency costs."
    )

    def flat(self, *, exclude_defaults: bool) -> dict[str, Any]:
        """Key by key, so that an amendment of one can be told from a difference in another."""
        return {f"turn_taking.{k}": v for k, v in self.model_dump(exclude_defaults=exclude_defaults).items()}

    def over(self, defaults: Self) -> Self:
        """The keys that were set here, and the others from `defaults`."""
        return defaults.model_copy(update=self.model_dump(exclude_unset=True))
