"""What the forms call the keys of study.toml, and which they show first. A key that is not here is still shown."""

from collections.abc import Mapping

# By a key's name, or by its table's name and its own. Any other key goes by its own name.
CAPTIONS = {
    "participants": "Planned participants",
    "design": "Each participant meets",
    "mode": "Replies are",
    "max_words": "Longest reply, in words",
    "max_seconds": "Longest take, in seconds",
    "responses.prompt": "System prompt",
    "systems.prompt": "Its own system prompt, if any",
    "judges.prompt": "What it should value",
    "prompt": "Question",
    "items.prompt": "Wording",
    "confirm": "Have the transcript confirmed",
    "same_words": "One reply, read by each voice",
    "ask_recognition": "Ask about recognition",
    "answer_aloud": "Always offer the microphone",
    "device": "Models run on",
    "silence_s": "Silence that ends a turn, in seconds",
    "delay_s": "Added delay, in seconds",
    "thinking_s": "Extra wait after an unfinished sentence, in seconds",
    "interruptions": "A reply stops at",
    "timeout_s": "Timeout, in seconds",
    "reply_timeout_s": "Timeout for a reply, in seconds",
    "memory_gb": "Memory, in GB",
    "top_p": "Top-p",
    "self_names": "Words that give it away",
    "thinking": "Let it think before it replies",
    "hands_free": "Hands-free",
    "blocks.items": "Item set",
    "benchmarks.items": "Item set",
    "benchmarks.systems": "Recorded systems, for this benchmark alone",
    "blocks.tasks": "Task cards",
    "tool_tasks": "Tasks with tools",
    "captions": "Show captions",
    "end_early": "Offer “I am done”",
    "practice": "Practice, which never counts",
    "reasons": "Ask why after each vote",
    "both_bad": "Offer “Both are bad”",
    "blocks.rubric": "Ask the rubric's criteria",
    "blocks.instructions": "Shown before the block",
    "accept": "Who may take part",
    "information": "Information sheet",
    "oral": "Allow consent to be given aloud, before a named witness",
    "consent_outside": "Or state how consent is taken outside the app",
    "cards.text": "Card",
    "low": "Low end",
    "high": "High end",
    # Tables.
    "questions": "Spoken questions",
    "responses": "Replies",
    "session": "The session",
    "turn_taking": "Taking turns, hands-free",
    "machine": "This computer",
    "screening": "Screening questions",
    "closing": "Closing questions",
    "scales": "Rating scales",
    "blocks.scales": "Scales",
    "tasks": "Tasks with tools",
    "judges": "Models as judges",
}
# One entry of a list.
NOUNS = {
    "screening": "screening question",
    "closing": "closing question",
    "tasks": "task with tools",
    "blocks.tasks": "task card",
    **dict.fromkeys(("general", "semantic", "paralinguistic", "ambient"), "criterion"),
}
# For the values of keys that have a few, and for kinds.
VALUES = {
    "mode": {"both": "Heard and read", "speech": "Heard", "text": "Read"},
    "design": {"rotating": "Every pair in turn", "one_pair": "One pair throughout"},
    "device": {"auto": "The GPU if there is one", "cuda": "Only the GPU", "cpu": "Only the CPU"},
    "interruptions": {"words": "Words, but not “mm-hm”", "any_speech": "Any speech", "never": "Nothing"},
    "blocks": {"pair": "Two systems, then a vote", "rating": "One system, then ratings"},
    "items": {
        "likert": "Likert statement",
        "differential": "Semantic differential",
        "single": "Single choice",
        "multiple": "Multiple choice",
        "text": "Free text",
    },
}
# Of these tables, only these keys show before “More settings” is pressed, with any that the file sets.
FIRST = {
    "": ("title", "participants", "language"),
    "questions": ("whisper", "confirm"),
    "responses": ("voice", "mode", "max_words", "same_words", "prompt"),
    "blinding": (),
    "turn_taking": ("silence_s", "delay_s", "thinking_s", "interruptions"),
    "machine": ("device", "microphone", "speakers", "apparatus", "full_screen", "loudspeakers"),
    "systems": ("name", "model", "voice", "temperature", "self_names", "prompt"),
    "judges": ("name", "model", "prompt"),
    "blocks": (
        *(
            "trials",
            "questionnaire",
            "after_each_system",
            "hands_free",
            "turns",
            "seconds",
            "items",
            "captions",
        ),
        *(
            "end_early",
            "practice",
            "reasons",
            "both_bad",
            "rubric",
            "scales",
            "tool_tasks",
            "instructions",
            "tasks",
        ),
    ),
    "benchmarks": ("items", "task", "name"),
}
# The heights of the longer texts, in lines.
LINES = {
    "responses.prompt": 2,
    "systems.prompt": 1,
    "judges.prompt": 2,
    "information": 12,
    "consent_outside": 4,
}
LINES |= {"session.instructions": 5, "instructions": 2, "debrief": 2, "points": 5, "choices": 4}


def look_up(words: Mapping[str, object], table: str, name: str) -> object:
    return words.get(f"{table}.{name}", words.get(name))


def plain(name: str) -> str:
    return name.replace("_", " ").capitalize()
