"""The Field page: kits out, returns in, and the key that opens them."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.preferences import recall, remember
from talkbooth.desktop.window.widgets.plain import boxed, button, column, combo_box, label, line_edit, row
from talkbooth.desktop.window.widgets.table import TableView
from talkbooth.desktop.window.workbench.page import PageHost, WorkbenchPage
from talkbooth.inference.store import Store, size_in_words
from talkbooth.installer import keys, known_stations
from talkbooth.installer.kit import building, packing
from talkbooth.installer.kit.plan import KitPlan, KitRequest, folder_for_kit, plan_kit
from talkbooth.installer.returns import archive, collecting, merging
from talkbooth.installer.returns.findings import StationFindings
from talkbooth.study.lifecycle.study_folder import open_folder, open_study

KINDS = {
    "app": "The app, the study and its models",
    "study": "The study and its models",
    "update": "Only what is new",
}
EMPTY = "A station is a computer with no network that runs this study. Press “Pack a kit” to set one up."


class FieldPage(WorkbenchPage):
    TITLE = "Field"

    def __init__(self, workbench: PageHost, folder: Path) -> None:
        super().__init__(workbench, folder)
        self._public: str | None = None
        headings = ("Station", "Kits", "Returns", "Completed", "Unfinished", "To do")
        self.table = TableView("Stations", headings, _cells, empty=EMPTY)
        about = label(
            f"Made with the first kit, and kept outside the study's folder. {keys.SECOND_COPY}", "soft"
        )
        self._copy = button("Save a second copy", self._copy_key)
        key = column(label("The private key", "heading"), about, None, row(self._copy, None), spacing=6)
        tools = column(
            label("The app, and stations at hand", "heading"),
            label(
                "A kit carries the app, which is built once for each platform. That needs the network, "
                "and takes ten minutes or more. If a station's folder is within reach, you can write its "
                "return here.",
                "soft",
            ),
            None,
            row(button("Build the app", self._build), button("Collect from a station", self._collect), None),
            spacing=6,
        )
        cards = row(boxed(key, "card", 14), boxed(tools, "card", 14), spacing=12, stretch=(1, 1))
        actions = [button("Merge a folder", self._merge_folder), button("Merge returns", self._merge_files)]
        self.lay_out(
            [*actions, button("Pack a kit", self._ask_for_kit, "primary")], self.table, cards, grow=self.table
        )

    def refresh(self) -> None:
        self.load(
            lambda: (
                known_stations.states(self.folder),
                known_stations.newest_key(known_stations.kits_of(self.folder)),
            ),
            self._show,
        )

    def _show(self, found: tuple[list[known_stations.StationState], str | None]) -> None:
        self.table.show_rows(found[0], lambda each: each.name)
        self._public = found[1]
        self._copy.setEnabled(self._public is not None)

    def _ask_for_kit(self) -> None:
        chosen = self.table.chosen
        name = line_edit("Station", chosen.name if chosen else "", hint="One name for each computer")
        kind = combo_box(KINDS, "update" if chosen else "app")
        place = dialogs.FolderField("Drive or folder", recall("folders/kits"))
        app = dialogs.FolderField("App", hint="By default, the one built here")
        kind.currentIndexChanged.connect(lambda: app.setEnabled(kind.currentData() == "app"))
        app.setEnabled(not chosen)
        fields = dialogs.form({"Station": name, "It holds": kind, "App": app, "Drive or folder": place})
        dialog = dialogs.Dialog(self, "Pack a kit", fields, yes="Continue")
        dialog.require(name, place.edit)
        if dialog.ask() and (drive := place.path):
            remember("folders/kits", str(drive))
            holds = kind.currentData()
            self._plan(
                drive,
                KitRequest(
                    name.text(), app.path if holds == "app" else None, holds == "study", holds == "update"
                ),
            )

    def _plan(self, drive: Path, order: KitRequest) -> None:
        def confirm(plan: KitPlan) -> None:
            title = f"Kit {plan.packed.kit} for {plan.packed.station}: {size_in_words(plan.size)}"
            needs = dialogs.form({topic: label(text) for topic, text in plan.needs.items()})
            notes = (label(note, "notice") for note in plan.notes)
            if dialogs.Dialog(self, title, label("The site needs:", "soft"), needs, *notes, yes="Pack").ask():
                self.work(
                    "Packing",
                    lambda progress: packing.pack(plan.study, Store(), plan.target, order, progress=progress),
                    done,
                )

        def done(plan: KitPlan) -> None:
            text = f"Wrote and verified {plan.target}. The site starts with the guide in it."
            if plan.key_is_new:
                self._public = plan.key.public
                self.workbench.tell(
                    f"{text} The study now has a private key.", "note", ("Copy the key", self._copy_key)
                )
            else:
                self.workbench.tell(text, offer=("Show it", lambda: dialogs.open_outside(plan.target)))

        def again(key: Path | None) -> None:
            self._plan(drive, dataclasses.replace(order, key=key, new_key=key is None))

        self.work(
            "Working out the kit",
            lambda _: plan_kit(
                open_study(self.folder), Store(), folder_for_kit(drive, self.folder, order), order
            ),
            confirm,
            lambda error: self._without_key(error, again, may_replace=True),
        )

    def _merge_files(self) -> None:
        self._merge(
            dialogs.choose_files(self, "Choose returns", f"Returns (*{archive.SUFFIX});;All files (*)")
        )

    def _merge_folder(self) -> None:
        if folder := dialogs.choose_folder(self, "Choose a folder with returns or a backup"):
            self._merge([folder])

    def _merge(self, returns: list[Path], key: Path | None = None) -> None:
        def done(found: list[StationFindings]) -> None:
            parts = ("\n".join([each.station, *(f"  {line}" for line in each.lines())]) for each in found)
            dialogs.tell(self, "The returns are merged", "\n\n".join(parts))

        if returns:
            self.work(
                "Merging",
                lambda progress: merging.merge(open_folder(self.folder), returns, key, progress),
                done,
                lambda error: self._without_key(
                    error, lambda copy: self._merge(returns, copy), may_replace=False
                ),
            )

    def _without_key(
        self, error: Exception, again: Callable[[Path | None], None], *, may_replace: bool
    ) -> None:
        if not isinstance(error, keys.KeyMissingError):
            self.workbench.complain(error)
            return
        ways = {"copy": "Use my second copy"} | (
            {"new": "Every copy is lost: make a new key"} if may_replace else {}
        )
        way = combo_box(ways, "copy")
        text = (
            "If every copy is lost, pack an update with a new key for each station, and have it write its "
            "return again."
        )
        title = "The study's private key is not on this computer"
        if dialogs.Dialog(self, title, label(text), dialogs.form({"What to do": way}), yes="Continue").ask():
            if way.currentData() == "new":
                again(None)
            elif copies := dialogs.choose_files(self, "Choose the second copy", "All files (*)"):
                again(copies[0])

    def _copy_key(self) -> None:
        public = self._public
        if public and (place := dialogs.choose_folder(self, "Choose a drive that stays with you")):
            self.work(
                "Copying the key",
                lambda _: keys.save_second_copy(public, place, self.folder),
                lambda path: self.workbench.tell(
                    f"The second copy is {path}. Keep it locked away, and never with a kit."
                ),
            )

    def _collect(self) -> None:
        station = dialogs.choose_folder(self, "Choose the station's folder")
        if station and (place := dialogs.choose_folder(self, "Choose where to write the return")):
            self.work(
                "Collecting",
                lambda progress: collecting.collect(station, place, progress),
                lambda done: self.announce(
                    f"Wrote and verified {done.path}. Sessions: {done.sessions}.",
                    done.warnings,
                    ("Merge it", lambda: self._merge([done.path])),
                ),
            )

    def _build(self) -> None:
        kind = combo_box({"cpu": "The CPU", "cuda": "An NVIDIA GPU (needs the CUDA 12 toolkit)"}, "cpu")
        about = "This downloads the app's packages and compiles llama.cpp. The app will run on this platform only."
        if dialogs.ask_form(self, "Build the app", about, {"Models run on": kind}, "Build"):
            cuda = kind.currentData() == "cuda"
            self.work(
                "Building the app",
                lambda progress: building.build_bundle(progress, cuda=cuda),
                "The app is built, and kits can now carry it.",
            )


def _cells(each: known_stations.StationState) -> tuple[object, ...]:
    to_do = "" if each.returns else "Awaiting a return"
    if each.awaits:
        to_do = f"Pack an update with {' and '.join(each.awaits)}"
    elif each.is_behind:
        to_do = f"Make sure that it installs kit {each.kits}"
    return each.name, each.kits, each.returns, each.completed, each.unfinished, to_do
