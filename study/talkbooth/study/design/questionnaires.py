"""The keys of a `[[questionnaires]]` table."""

from typing import Annotated, Literal, Self

from pydantic import Field, Tag, model_validator

from talkbooth.inference.systems.specs import Name, StudyFileTable
from talkbooth.study.design.keys import Words, by_kind, refuse_repeats

# So many fit a laptop's screen.
ROWS_ON_A_PAGE = 10
MOST_POINTS = 9


class QuestionnaireItem(StudyFileTable):
    id: Name = Field(description="Its name in the data.")
    optional: bool = Field(False, description="It can be left unanswered.")


class LikertItem(QuestionnaireItem):
    """A statement. Those that follow each other and have the same points share a page."""

    kind: Literal["likert"] = "likert"
    prompt: Words = Field(description="The question or the statement.")
    points: tuple[Name, ...] = Field(
        (), max_length=MOST_POINTS, description="The words for each point, in place of the questionnaire's."
    )


class DifferentialItem(QuestionnaireItem):
    """Two opposites with steps between them. Those that follow each other share a page."""

    kind: Literal["differential"]
    low: Name = Field(description="The words at the low end.")
    high: Name = Field(description="The words at the high end.")
    steps: int = Field(7, ge=2, le=MOST_POINTS, description="The number of points.")


class ChoiceItem(QuestionnaireItem):
    prompt: Words = Field(description="The question or the statement.")
    choices: tuple[Name, ...] = Field(min_length=2, max_length=MOST_POINTS, description="Up to nine.")

    @model_validator(mode="after")
    def _choices_differ(self) -> Self:
        refuse_repeats(self.choices, "the choice")
        return self


class SingleItem(ChoiceItem):
    """One choice of several."""

    kind: Literal["single"]
    ordered: bool = Field(False, description="The choices run from low to high, and are shown as a scale.")


class MultipleItem(ChoiceItem):
    """Any number of choices."""

    kind: Literal["multiple"]


class NumberItem(QuestionnaireItem):
    """A typed number."""

    kind: Literal["number"]
    prompt: Words = Field(description="The question or the statement.")
    least: float | None = Field(None, description="The lowest answer.")
    most: float | None = Field(None, description="The highest answer.")

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.least is not None and self.most is not None and self.least >= self.most:
            raise ValueError("needs `least` to be below `most`")
        return self


class SliderItem(QuestionnaireItem):
    """A whole number on a slider, which starts with no value."""

    kind: Literal["slider"]
    prompt: Words = Field(description="The question or the statement.")
    low: Name | None = Field(None, description="The words at the low end.")
    high: Name | None = Field(None, description="The words at the high end.")
    least: int = Field(0, ge=-1000, le=1000, description="The lowest answer.")
    most: int = Field(100, ge=-1000, le=1000, description="The highest answer.")

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.least >= self.most:
            raise ValueError("needs `least` to be below `most`")
        return self


class TextItem(QuestionnaireItem):
    """An open question, answered by typing or aloud."""

    kind: Literal["text"]
    prompt: Words = Field(description="The question or the statement.")


AnyItem = LikertItem | DifferentialItem | SingleItem | MultipleItem | NumberItem | SliderItem | TextItem
RowItem = LikertItem | DifferentialItem
ItemEntry = Annotated[
    Annotated[LikertItem, Tag("likert")]
    | Annotated[DifferentialItem, Tag("differential")]
    | Annotated[SingleItem, Tag("single")]
    | Annotated[MultipleItem, Tag("multiple")]
    | Annotated[NumberItem, Tag("number")]
    | Annotated[SliderItem, Tag("slider")]
    | Annotated[TextItem, Tag("text")],
    by_kind("likert"),
]


class Subscale(StudyFileTable):
    """The mean of some items, which [is scored](questionnaires.md#scores) for each person."""

    id: Name = Field(description="Its name in results.")
    items: tuple[Name, ...] = Field(min_length=1, description="The ids of its items, reversed ones too.")
    reversed: tuple[Name, ...] = Field(
        (), description="Those of them whose highest point counts as the lowest."
    )
    least: float | None = Field(None, description="The lowest score. Default: the items' lowest answer.")
    most: float | None = Field(None, description="The highest score. Default: the items' highest answer.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        refuse_repeats(self.items, "the item")
        if strays := set(self.reversed) - set(self.items):
            raise ValueError(f"reverses {min(strays)!r}, which is not among its `items`")
        if (self.least is None) != (self.most is None) or (self.least or 0) > (self.most or 0):
            raise ValueError("needs both `least` and `most`, in that order, or neither")
        if self.least is not None and self.least == self.most:
            raise ValueError("needs `least` to be below `most`")
        return self


class Questionnaire(StudyFileTable):
    """A [questionnaire](questionnaires.md), which a block puts to the participant."""

    id: Name = Field(description="Its name in blocks and in the data.")
    instructions: Name | None = Field(None, description="Shown above its statements.")
    source: Name | None = Field(None, description="Where it was published. The report cites this.")
    points: tuple[Name, ...] = Field(
        (), max_length=MOST_POINTS, description="The words for each point of its statements, lowest first."
    )
    items: tuple[ItemEntry, ...] = Field(min_length=1, max_length=200)
    subscales: tuple[Subscale, ...] = ()

    def points_of(self, item: RowItem) -> tuple[str, ...]:
        """Those of a differential have no words."""
        return item.points or self.points if isinstance(item, LikertItem) else ("",) * item.steps

    def range_of(self, item: AnyItem) -> tuple[float, float] | None:
        """Of an item that can be scored."""
        if isinstance(item, RowItem):
            return 1, len(self.points_of(item))
        if isinstance(item, SingleItem) and item.ordered:
            return 1, len(item.choices)
        if isinstance(item, NumberItem | SliderItem) and item.least is not None and item.most is not None:
            return item.least, item.most
        return None

    @property
    def summary(self) -> str:
        scored = (f"{x.id} ({len(x.items)} items, {len(x.reversed)} reversed)" for x in self.subscales)
        points = (
            f" Its statements have {len(self.points)} points, from “{self.points[0]}” to “{self.points[-1]}”."
            if self.points
            else ""
        )
        return f"{self.id} has {len(self.items)} items.{points} Subscales: {', '.join(scored) or 'none'}."

    @property
    def measures(self) -> list[str]:
        """The ids of its subscales, and of the items with a range that are in none."""
        used = {name for each in self.subscales for name in each.items}
        alone = (item.id for item in self.items if item.id not in used and self.range_of(item))
        return [*(each.id for each in self.subscales), *alone]

    @property
    def pages(self) -> list[list[AnyItem]]:
        """A long run of rows is cut into pages of about one length."""
        runs: list[list[AnyItem]] = []
        before = None
        for item in self.items:
            points = self.points_of(item) if isinstance(item, RowItem) else None
            if points is None or points != before:
                runs.append([])
            runs[-1].append(item)
            before = points
        counts = (-(-len(run) // ROWS_ON_A_PAGE) for run in runs)
        return [
            run[page * len(run) // count : (page + 1) * len(run) // count]
            for run, count in zip(runs, counts, strict=True)
            for page in range(count)
        ]

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        refuse_repeats((each.id for each in (*self.items, *self.subscales)), "the id")
        for item in self.items:
            if isinstance(item, LikertItem) and len(self.points_of(item)) < 2:
                raise ValueError(f"has the statement {item.id!r}, which needs two or more `points`")
        ranges = {item.id: self.range_of(item) for item in self.items}
        for each in self.subscales:
            for name in each.items:
                if ranges.get(name) is None:
                    lack = "has no lowest and highest answer" if name in ranges else "is not one of its items"
                    raise ValueError(f"has {name!r} in the subscale {each.id!r}, and that {lack}")
            if each.least is None and len({ranges[name] for name in each.items}) > 1:
                raise ValueError(
                    f"has items of different ranges in the subscale {each.id!r}. Give it `least` and `most`"
                )
        return self


def wording_of(item: AnyItem) -> str:
    return f"{item.low} – {item.high}" if isinstance(item, DifferentialItem) else item.prompt.text
