"""Messages are written for the command line. In the workbench, their advice points at a page."""

import re

_ADVICE = (
    (r"\nTo fetch all that the study lacks: .*|\nSee the names with: talkbooth models list", ""),
    (r"(Download|Repair) it with: talkbooth models add .*", r"\1 it on the Models page."),
    (r"Add your own with: talkbooth models add .*", "Add your own on the Models page."),
    (r"or add a voice with: talkbooth models add .*", "or download a voice on the Models page."),
    (r"Give recorded ones with --audio DIR, or download", "Download"),
    (r"Choose another with --name, or first run: .*", "Choose another name, or remove that model first."),
    (r"Check the model with: talkbooth models verify .*", "Verify it on the Models page."),
    (r"record it with: talkbooth amend .*", "record an amendment on the Design page."),
    (r"Run: talkbooth generate .*", "Make them on the Sessions page."),
    (r"Make a study with: talkbooth new .*", "Choose a study's own folder, or start a new one."),
    (r"Add a \[consent\] table", "Turn it on under Consent, on the Design page"),
    (r"under \[machine\]", "under “This computer” on the Design page"),
    (r"`talkbooth sessions` lists them", "The Sessions page lists them"),
    (r"Any Talkbooth command on this study", "Opening the study again"),
    (
        r"If participants agreed another way, add --include-unasked",
        "If they agreed another way, tick that and try again",
    ),
    (
        r" and add --rubric\. To try it out: .*",
        " and choose the rubric. To try it out, rehearse on the Sessions page.",
    ),
    (
        r"Build it once, with: .*\nOr name one .*",
        "Press “Build the app”, or pack for a site that has the app.",
    ),
    (r"Run: python3 installer/bootstrap\.py bundle.*", "Press “Build the app”."),
    (r" (Rank them|Report on the \w+ votes) with(out)? --rehearsal\.", ""),
)


def for_workbench(text: str) -> str:
    for pattern, advice in _ADVICE:
        text = re.sub(pattern, advice, text)
    return text
