"""The forms of the Design page. They show the file's text, and every edit goes straight back into it."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QGridLayout, QLabel, QWidget

from talkbooth.desktop.window.widgets.plain import (
    boxed,
    button,
    checkbox,
    clear,
    column,
    combo_box,
    hidden,
    label,
    row,
    scrolling,
    show_text,
)
from talkbooth.desktop.window.workbench.design.fields import Field, Spec
from talkbooth.inference.conversation.turn_taking import TurnTaking
from talkbooth.inference.store import Kind
from talkbooth.inference.systems.kinds import KINDS, USUAL_KIND, spec_class
from talkbooth.study.authoring.drafts import DraftProblem
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design import settings
from talkbooth.study.design.consent import PLACEHOLDER
from talkbooth.study.design.study_file import FILE_NAME
from talkbooth.study.design.toml_edits import add_table, set_value, value_at
from talkbooth.study.design.toml_text import Key, parse_toml
from talkbooth.study.design.tool_tasks import built_in_tasks

Names = Mapping[Kind, Sequence[str]]
"""Of the models that can be chosen."""
BLOCKS: dict[str, tuple[str, type[BaseModel]]] = {
    "pair": ("two systems answer, then a vote", settings.PairBlock),
    "rating": ("one system answers, then ratings", settings.RatingBlock),
    "break": ("a break", settings.BreakBlock),
}
COLUMNS = 2
# A block's card leaves out the keys that do not go with its way of talking, unless the file sets them.
HANDS_FREE_ONLY = {"captions", "end_early", "tool_tasks"}
PUSH_TO_TALK_ONLY = {"turns", "items", "attention_checks"}
TURN_TAKING = [
    Spec("silence_s", "Silence that ends a turn, in seconds", hint=""),
    Spec("delay_s", "Added delay, in seconds", hint=""),
    Spec("thinking_s", "Extra wait after an unfinished sentence, in seconds", hint=""),
    Spec(
        "interruptions",
        "A reply stops at",
        options={"words": "Words, but not “mm-hm”", "any_speech": "Any speech", "never": "Nothing"},
        hint="",
    ),
]


@dataclass(frozen=True)
class Group:
    """Keys of one table. Those that it does not set show the value that they have in `inherited`."""

    table: Key
    model: type[BaseModel]
    specs: Sequence[Spec]
    inherited: Key = ()


class DesignForm(QFrame):
    changed = Signal(str)
    """The file's new text."""
    stepped = Signal(bool)
    """Through the file's history: back, or else forward."""

    def __init__(self, names: Names) -> None:
        super().__init__()
        self.names, self.text = names, ""
        self.document: dict[str, Any] = {}
        self.fields: list[Field] = []
        self._shape: object = None
        self._notes: dict[Key, QLabel] = {}
        self._broken = label("The file cannot be read as it stands. Mend it under File.", "notice")
        self._cards = column(spacing=12)
        self._area = scrolling(column(self._cards, None))
        self._body = boxed(column(*self.head(), self._area))
        self.setLayout(column(self._broken, self._body))

    def head(self) -> Sequence[QWidget]:
        """What stays in sight above the cards."""
        return ()

    def undo(self) -> None:
        self.stepped.emit(True)

    def redo(self) -> None:
        self.stepped.emit(False)

    def shape(self) -> object:
        """The cards are made anew when this changes."""
        return ()

    def cards(self) -> Iterator[QWidget]:
        raise NotImplementedError

    def offer(self, names: Names) -> None:
        self.names, self._shape = names, None

    def show_text(self, text: str) -> None:
        self.text = text
        try:
            self.document = parse_toml(Path(FILE_NAME), text)
            readable = True
        except StudyError:
            readable = False
        self._broken.setVisible(not readable)
        self._body.setEnabled(readable)
        if (shape := self.shape()) != self._shape:
            self._shape, self.fields, self._notes = shape, [], {}
            # Qt would hand the focus on from card to card as they go, and scroll after it.
            if (focused := self.window().focusWidget()) and self.isAncestorOf(focused):
                self.setFocus()
            clear(self._cards)
            for card in self.cards():
                self._cards.addWidget(card)
        for field in self.fields:
            field.show_value(self.document)

    def show_problems(self, problems: Sequence[DraftProblem]) -> None:
        for field in self.fields:
            field.show_problem(" ".join(x.text for x in problems if x.key[: len(field.key)] == field.key))
        for key, note in self._notes.items():
            show_text(note, " ".join(each.text for each in problems if each.key == key))

    def card(self, title: str, *groups: Group, controls: Sequence[QWidget] = ()) -> QFrame:
        grid, place = QGridLayout(), 0
        grid.setHorizontalSpacing(18)
        grid.setVerticalSpacing(10)
        for group, spec in ((each, spec) for each in groups for spec in each.specs):
            if spec.name in group.model.model_fields:
                self.fields.append(field := Field(group.table, group.model, spec, group.inherited))
                field.edited.connect(self.set)
                span = COLUMNS if spec.lines else 1
                place += -place % span
                grid.addWidget(field, *divmod(place, COLUMNS), 1, span)
                place += span
        for number in range(COLUMNS):
            grid.setColumnStretch(number, 1)
        note = hidden(label(role="problem"))
        self._notes |= {group.table: note for group in groups[:1] if group.table}
        return boxed(
            column(row(label(title, "heading", wrap=False), None, *controls), note, grid), "card", 16
        )

    def show_last_card(self) -> None:
        bar = self._area.verticalScrollBar()
        bar.rangeChanged.connect(lambda _, most: bar.setValue(most), Qt.ConnectionType.SingleShotConnection)

    def tables(self, name: str) -> list[dict[str, Any]]:
        found = self.document.get(name)
        return found if isinstance(found, list) and all(isinstance(each, dict) for each in found) else []

    @property
    def is_hands_free(self) -> bool:
        return any(each.get("hands_free") is True for each in self.tables("blocks"))

    def set(self, key: Key, value: object) -> None:
        self.apply(set_value(self.text, key, value))

    def apply(self, text: str) -> None:
        self.changed.emit(text)
        self.show_text(text)


class StudyForm(DesignForm):
    def shape(self) -> object:
        return self.is_hands_free

    def cards(self) -> Iterator[QWidget]:
        modes = {"both": "Heard and read", "speech": "Heard", "text": "Read"}
        designs = {"rotating": "Every pair in turn", "one_pair": "One pair throughout"}
        devices = {"auto": "The GPU if there is one", "cuda": "Only the GPU", "cpu": "Only the CPU"}
        top = [
            Spec("title", "Title"),
            Spec("participants", "Planned participants"),
            Spec("language", "Language"),
        ]
        yield self.card(
            "The study",
            Group((), settings.Settings, top),
            Group(
                ("session",),
                settings.Flow,
                [Spec("design", "Each participant meets", options=designs, hint="")],
            ),
        )
        responses = [
            Spec("voice", "Voice", options=self.names["voice"]),
            Spec("mode", "Replies are", options=modes, hint=""),
            Spec("max_words", "Longest reply, in words"),
            Spec("prompt", "System prompt", lines=2, hint=""),
        ]
        yield self.card(
            "Questions and replies",
            Group(
                ("questions",),
                settings.Questions,
                [Spec("whisper", "Whisper", options=self.names["whisper"])],
            ),
            Group(("responses",), settings.Responses, responses),
        )
        if self.is_hands_free:
            yield self.card("Taking turns, hands-free", Group(("turn_taking",), TurnTaking, TURN_TAKING))
        pages = [Spec("instructions", "Instructions", lines=5), Spec("debrief", "Debrief", lines=2)]
        flow = [*pages, Spec("sound_check", "Sound check"), Spec("ask_recognition", "Ask about recognition")]
        yield self.card("The session", Group(("session",), settings.Flow, flow))
        machine = [
            Spec("device", "Models run on", options=devices, hint=""),
            Spec("microphone", "Microphone"),
            Spec("speakers", "Speakers"),
            Spec("full_screen", "Full screen"),
            Spec(
                "loudspeakers", "Loudspeakers", hint="Untick this with headphones, and a take starts sooner."
            ),
        ]
        yield self.card("This computer", Group(("machine",), settings.Machine, machine))


class SystemsForm(DesignForm):
    def head(self) -> Sequence[QWidget]:
        about = label("A new one starts as a copy of the last. Two can share a model.", "soft", wrap=False)
        return [boxed(row(about, None, button("Add a system", self._add)))]

    def shape(self) -> object:
        return self.is_hands_free, [each.get("kind") for each in self.tables("systems")]

    def cards(self) -> Iterator[QWidget]:
        for index, system in enumerate(self.tables("systems")):
            kind = str(system.get("kind", USUAL_KIND))
            model = spec_class(kind)
            choice = combo_box(
                {x: spec_class(x).title or x for x in dict.fromkeys([*KINDS.names(), kind])}, kind
            )
            choice.setAccessibleName(f"Kind of system {index + 1}")
            choice.activated.connect(
                lambda _, index=index, box=choice: self._change_kind(index, box.currentData())
            )
            keys = [
                Spec("name", "Name", hint="Participants never see it."),
                Spec("model", "Model", options=self.names["chat"] if model.runs_chat_model else (), hint=""),
                *(Spec(name, field.title) for name, field in model.model_fields.items() if field.title),
                Spec("self_names", "Words that give it away", hint="A reply with one is left out."),
                Spec("temperature", "Temperature", hint=""),
                Spec("thinking", "Let it think before it replies", hint=""),
                Spec("prompt", "Its own system prompt, if any", lines=1, hint=""),
            ]
            remove = button("Remove", functools.partial(self.set, ("systems", index), None), "small")
            own = TURN_TAKING if self.is_hands_free else ()
            yield self.card(
                f"System {index + 1}",
                Group(("systems", index), model, keys),
                Group(("systems", index, "turn_taking"), TurnTaking, own, ("turn_taking",)),
                controls=[choice, remove],
            )

    def _add(self) -> None:
        systems = self.tables("systems")
        taken = {each.get("name") for each in systems}
        name = next(x for n in range(len(systems) + 1, 1000) if (x := f"System {n}") not in taken)
        # With all its settings, so that the two differ only in what is then changed on purpose.
        last = systems[-1] if systems else {"model": self.names["chat"][0]}
        self.apply(add_table(self.text, "systems", {"name": name} | last | {"name": name}))
        self.show_last_card()

    def _change_kind(self, index: int, kind: str) -> None:
        text = set_value(self.text, ("systems", index, "kind"), kind)
        for name in self.tables("systems")[index].keys() - spec_class(kind).model_fields.keys():
            text = set_value(text, ("systems", index, name), None)
        self.apply(text)


class BlocksForm(DesignForm):
    def shape(self) -> object:
        return [(each.get("kind"), _unfitting(each)) for each in self.tables("blocks")]

    def cards(self) -> Iterator[QWidget]:
        keys = [
            Spec("trials", "Trials"),
            Spec(
                "hands_free", "Hands-free", hint="The microphone stays open, and participants can interrupt."
            ),
            Spec("turns", "Turns"),
            Spec("seconds", "Seconds"),
            Spec("attention_checks", "Attention checks"),
            Spec("scales", "Scales"),
            Spec("items", "Item set", hint="A set from Items, in place of live questions."),
            Spec("tool_tasks", "Tasks with tools", hint=f"Built in: {', '.join(built_in_tasks())}."),
            Spec("captions", "Show captions", hint=""),
            Spec("end_early", "Offer “I am done”", hint=""),
            Spec("practice", "Practice, which never counts", hint=""),
            Spec("reasons", "Ask why after each vote", hint=""),
            Spec("both_bad", "Offer “Both are bad”", hint=""),
            Spec("rubric", "Ask the rubric's criteria", hint=""),
            Spec("instructions", "Shown before the block", lines=2, hint=""),
        ]
        for index, block in enumerate(self.tables("blocks")):
            words, model = BLOCKS.get(str(block.get("kind")), BLOCKS["pair"])
            remove = button("Remove", functools.partial(self.set, ("blocks", index), None), "small")
            group = Group(("blocks", index), model, [x for x in keys if x.name not in _unfitting(block)])
            yield self.card(f"Block {index + 1}: {words}", group, controls=[remove])
        more = (
            button("Add a block", lambda: self.apply(add_table(self.text, "blocks", {"trials": 5}))),
            button("Add a break", lambda: self.apply(add_table(self.text, "blocks", {"kind": "break"}))),
        )
        yield boxed(
            row(
                *more,
                label("Task cards, scales and screening questions are under File.", "soft", wrap=False),
                None,
            )
        )


def _unfitting(block: Mapping[str, Any]) -> set[str]:
    if block.get("hands_free") is True:
        return PUSH_TO_TALK_ONLY - block.keys()
    return (HANDS_FREE_ONLY | ({"seconds"} if block.get("kind", "pair") == "pair" else set())) - block.keys()


class ConsentForm(DesignForm):
    sheet_wanted = Signal()

    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self._sheet: object = PLACEHOLDER
        self._statement: object = None

    def shape(self) -> object:
        return "consent" in self.document

    def cards(self) -> Iterator[QWidget]:
        asks = checkbox("Ask for consent on the screen", checked=bool(self.shape()))
        asks.toggled.connect(self._switch)
        if self.shape():
            keys = [
                Spec("information", "Information sheet", lines=12, hint=""),
                Spec("oral", "Allow consent to be given aloud, before a named witness", hint=""),
            ]
            group = Group(("consent",), settings.Consent, keys)
            about = (
                "After the sheet, participants choose whether to take part, and whether their voice may be kept, "
                "their words quoted and their answers shared."
            )
        else:
            hint = "Such as: Each participant signs a paper form. The methods section quotes this."
            statement = Spec(
                "consent_outside", "Or state how consent is taken outside the app", lines=4, hint=hint
            )
            group = Group((), settings.Settings, [statement])
            about = (
                "Nobody is asked on the screen, so everything is kept, and nothing can be quoted or shared unless "
                "you vouch for it."
            )
        yield self.card("Consent", group, controls=[asks])
        yield label(
            f"{about} Until you give a sheet of your own or a statement, no session or kit can start.", "soft"
        )
        yield boxed(row(button("Write the ethics data sheet", self.sheet_wanted.emit), None))

    def _switch(self, asks: bool) -> None:
        """What is switched off comes back if it is switched on again."""
        sheet, statement = ("consent", "information"), ("consent_outside",)
        if asks:
            self._statement = value_at(self.document, statement)
            self.apply(set_value(set_value(self.text, statement, None), sheet, self._sheet))
        else:
            self._sheet = value_at(self.document, sheet) or PLACEHOLDER
            self.apply(set_value(set_value(self.text, ("consent",), None), statement, self._statement))
