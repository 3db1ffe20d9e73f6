"""Remedies are written for the command line. In the workbench, they point at a page."""

from collections.abc import Iterable

from talkbooth.resources.errors import Cause, Problem

_REMEDIES = {
    Cause.MODEL_MISSING: "Download it on the Models page.",
    Cause.MODELS_MISSING: "",
    Cause.MODEL_UNKNOWN: "Add your own on the Models page.",
    Cause.MODEL_DAMAGED: "Verify or repair it on the Models page.",
    Cause.MODEL_NAME_TAKEN: "Choose another name, or remove that model first.",
    Cause.NO_VOICE: "Download a voice on the Models page.",
    Cause.GPU: "Check the driver, or choose another device under “This computer” on the Design page.",
    Cause.NOT_A_STUDY: "Choose a study's own folder, or start a new one.",
    Cause.STUDY_CHANGED: "Undo the change, or record an amendment on the Design page.",
    Cause.NO_CONSENT: "Give your sheet, or say how consent is taken, under Consent on the Design page.",
    Cause.NOT_GENERATED: "Make them on the Sessions page.",
    Cause.NO_SUCH_PARTICIPANT: "The Sessions page lists them.",
    Cause.NOTHING_TO_JUDGE: "For others, write criteria and choose the rubric. To try it out, rehearse first.",
    Cause.NOT_ASKED: "If they agreed another way, tick that and try again.",
    Cause.OTHER_SESSIONS: "Switch between Real sessions and Rehearsal at the top of the Results page.",
    Cause.APP_NOT_BUILT: "Press “Build the app”, or pack for a site that has the app.",
    Cause.SOUND_DEVICE: "Another device can be named under “This computer” on the Design page.",
}


def with_remedies(problems: Iterable[Problem]) -> str:
    """One that has no remedy for the terminal gets none here either."""
    return "\n".join(
        filter(None, (each.in_words(_REMEDIES) if each.remedy else each.text for each in problems))
    )
