"""Words that are put to a participant, on screen and perhaps aloud."""

from pydantic import Field

from talkbooth.inference.systems.specs import Name, StudyFileTable


class Prompt(StudyFileTable):
    """Words for the participant: a string, or `{ text = "...", audio = "prompts/one.wav" }`."""

    text: Name = Field(description="What the screen shows.")
    audio: Name | None = Field(None, description="A recording that is played with it, relative to the study.")
