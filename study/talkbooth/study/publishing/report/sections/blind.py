"""The evidence on whether anyone could tell the systems apart by anything but their answers."""

from collections.abc import Iterator

from talkbooth.study.design.settings import RECOGNITION
from talkbooth.study.publishing.report.document import Block, Table, Text
from talkbooth.study.publishing.report.material import Material
from talkbooth.study.publishing.wording import listed, part_of, some

# A flag holds for the rest of a dialogue, so its last turn speaks for it.
_ATTEMPTS = """(
    SELECT arg_max(flag, attempt) AS flag, sum(underruns) AS underruns FROM attempts JOIN people USING (session)
    WHERE status = 'voted' AND NOT practice AND system_a IS DISTINCT FROM system_b GROUP BY session, trial
)"""
_SHOWN = "responses JOIN people USING (session) WHERE shown_onset_s IS NOT NULL"
_RECOGNISED = f"answers JOIN people USING (session) WHERE question = '{RECOGNITION}' AND answer"
# A report's own entry only says where a copy went. Its look at the standings has an entry too.
_EARLY_LOOKS = """
log WHERE kind = '{}' AND (details ->> 'output') IS DISTINCT FROM 'report'
AND time < (
    SELECT max(given_at) FROM (SELECT session, voted_at AS given_at FROM votes
    UNION ALL SELECT session, rated_at FROM ratings)
    JOIN people USING (session)
)
"""
_LEAKS = {
    "reveal": ("true", "the systems were named after each trial, which ends the blind"),
    "timing": ("natural", "each reply came with its own delays"),
    "clean_text": ("false", "replies kept their own formatting"),
}
_SOUND_LEAKS = {
    "match_loudness": ("false", "loudness was not matched"),
    "trim_silence": ("false", "silences were not trimmed"),
}


def blind(material: Material) -> Iterator[Block]:
    count = material.count
    trials = count(_ATTEMPTS)
    if not trials:
        return
    asked, recognised = count(f"{_RECOGNISED} IS NOT NULL"), count(f"{_RECOGNISED} = 'yes'")
    yield Text(
        (
            f"Asked at the end, {part_of(recognised, asked)} thought that they had recognised a system. "
            "They were not asked which, so this does not show that they were right."
            if asked
            else "No participant has said whether they recognised a system."
        )
        + " Writing style cannot be hidden."
    )
    if leaks := list(_leaks(material)):
        yield Text(f"By the study's own design, {listed(leaks)}.", "caution")
    rows = [
        (
            "Participants who thought they recognised a system",
            part_of(recognised, asked) if asked else "No answers",
        ),
        (
            "Trials in which a system named itself",
            part_of(count(f"{_ATTEMPTS} WHERE flag = 'named_itself'"), trials),
        ),
        (
            "Trials that asked who was answering",
            part_of(count(f"{_ATTEMPTS} WHERE flag = 'identity_question'"), trials),
        ),
        ("Replies that stalled while being given", part_of(count(f"{_SHOWN} AND stalls > 0"), count(_SHOWN))),
        ("Trials in which the speakers ran dry", part_of(count(f"{_ATTEMPTS} WHERE underruns > 0"), trials)),
    ]
    if not material.analysis.simulated:
        named, coded = (count(_EARLY_LOOKS.format(kind)) for kind in ("unblinded", "looked"))
        looks = named + coded
        rows.append(("Looks at the standings before the last vote", f"{looks:,}"))
        rows += [("Of those, with the names coded", f"{coded:,}")] * bool(coded)
        if looks:
            yield Text(
                f"The investigator saw the standings {some(looks, 'time')} while votes were still coming in. The "
                "intervals assume one look, and are too narrow if those looks decided when to stop.",
                "caution",
            )
    yield Table(
        "blind",
        "Signs of a leak",
        "Trials are those that were judged, apart from practice and attention checks. Those of the second and third "
        "rows are left out of the analysis. Reading the study's files directly leaves no trace in its log.",
        "lr",
        ("Sign", "Found"),
        rows,
    )


def _leaks(material: Material) -> Iterator[str]:
    heard = "(settings ->> '$.responses.mode') != 'text'"
    everyone = material.count("people")
    for leaks, condition in ((_LEAKS, "true"), (_SOUND_LEAKS, heard)):
        for key, (value, words) in leaks.items():
            if some_of := material.count(
                f"people WHERE (settings ->> '$.blinding.{key}') = '{value}' AND {condition}"
            ):
                yield words + f" (for {some_of:,} of {everyone:,} participants)" * (some_of < everyone)
    voices = {system.voice for system in material.systems}
    if material.count(f"people WHERE {heard}") and (len(voices) > 1 or None in voices):
        yield "the systems were not given one voice"
