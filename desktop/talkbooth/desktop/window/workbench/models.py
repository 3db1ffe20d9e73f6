"""The Models page: what is on this machine, what could be, and what fits."""

from pathlib import Path

from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QLineEdit

from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.remedies import with_remedies
from talkbooth.desktop.window.widgets.plain import boxed, button, column, label, line_edit, row, show_text
from talkbooth.desktop.window.widgets.table import TableView
from talkbooth.desktop.window.workbench.model_trial import try_model
from talkbooth.desktop.window.workbench.page import PageHost, WorkbenchPage
from talkbooth.desktop.window.workbench.sound import PageSound
from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.machine import Hardware
from talkbooth.inference.hardware.inventory import InventoryEntry, inventory
from talkbooth.inference.store import Store, size_in_words
from talkbooth.study.base.errors import StudyError
from talkbooth.study.checks.needs import Needs, needs_of
from talkbooth.study.design.loading import load_study
from talkbooth.study.responses.loading import fetch_missing, models_of

STATES = {"stored": "Here", "damaged": "Damaged", "unfinished": "Unfinished", "catalogue": "To download"}
FITS = {"cuda": "GPU", "metal": "GPU", "cpu": "CPU", "none": "Too large", None: ""}
KINDS = {"whisper": "Recogniser", "chat": "Chat", "voice": "Voice", "embedder": "Embedder", None: ""}

Found = tuple[list[InventoryEntry], list[str], Needs | str, Hardware]
"""The models, those that the study names, what it needs or why that is not known, and the machine."""


class ModelsPage(WorkbenchPage):
    TITLE = "Models"

    def __init__(self, workbench: PageHost, folder: Path) -> None:
        super().__init__(workbench, folder)
        self._wanted: list[str] = []
        self._obstacles = ""
        self._needs, self._facts, self._machine = label(), label(role="soft"), label(role="soft")
        self._fetch = button("Get the study's models", self._fetch_all, "primary")
        headings = ("Model", "This study", "Kind", "State", "Size", "Fits", "Licence", "About")
        self.table = TableView("Models", headings, self._cells)
        self._download = button("Download", lambda: self._add(self._chosen))
        self._sound, self._try = PageSound(self), button("Try it", self._try_chosen)
        self._verify = button("Verify", self._verify_chosen)
        self._remove = button("Remove", self._remove_chosen)
        self.table.picked.connect(self._follow)
        summary = row(self._needs, self._fetch, stretch=(1, 0))
        actions = row(
            self._download, self._try, self._verify, self._remove, self._machine, stretch=(0, 0, 0, 0, 1)
        )
        self.lay_out(
            [button("Add from disk or the hub", self._ask_for_source)],
            boxed(column(summary, self._facts), "card", 12),
            self.table,
            actions,
        )
        self._follow()

    def refresh(self) -> None:
        self.load(self._read, self._show)

    def hideEvent(self, event: QHideEvent) -> None:
        self._sound.close()

    @property
    def _chosen(self) -> str:
        return self.table.chosen.name if self.table.chosen else ""

    def _read(self) -> Found:
        hardware, store, wanted = Hardware.here(), Store(), []
        needs: Needs | str
        try:
            study = load_study(self.folder)
            wanted = models_of(study)
            needs = needs_of(study, store, hardware)
        except StudyError:
            needs = "The study file has faults, so its models are not known. See the Design page."
        except ModelError as error:
            needs = with_remedies(error.problems)
        return list(inventory(store, hardware)), wanted, needs, hardware

    def _show(self, found: Found) -> None:
        models, self._wanted, needs, hardware = found
        if isinstance(needs, str):
            summary, needs = needs, Needs((), {}, ())
        elif needs.obstacles:
            summary = f"This machine does not have what the study needs.\n{with_remedies(needs.obstacles)}"
        elif needs.missing:
            summary = f"The study still needs {', '.join(needs.missing)}. This machine has the room."
        else:
            summary = "All of the study's models are on this machine. Next, check it on the Sessions page."
        self._obstacles = with_remedies(needs.obstacles)
        self._needs.setText(summary)
        show_text(self._facts, "\n".join(f"{topic}: {text}" for topic, text in needs.facts.items()))
        self._fetch.setVisible(bool(needs.missing))
        gpu = (
            f"{hardware.gpu.name} with {size_in_words(hardware.gpu.free_bytes)} free"
            if hardware.gpu
            else "no NVIDIA GPU"
        )
        memory = size_in_words(hardware.free_ram)
        self._machine.setText(
            f"This machine has {memory} of free memory and {gpu}. “Fits” is for one model alone."
        )
        self.table.show_rows(
            sorted(models, key=lambda each: each.name not in self._wanted), lambda each: each.name
        )

    def _cells(self, model: InventoryEntry) -> tuple[str | None, ...]:
        size = size_in_words(model.size) if model.size else ""
        about = f"{model.about} (untested)" if model.untested else model.about
        return (
            model.name,
            "Uses it" if model.name in self._wanted else "",
            KINDS[model.kind],
            STATES[model.state],
            size,
            FITS[model.fits],
            model.licence or "unknown",
            about,
        )

    def _follow(self) -> None:
        state = self.table.chosen.state if self.table.chosen else None
        self._download.setEnabled(state in ("catalogue", "unfinished", "damaged"))
        self._verify.setEnabled(state == "stored")
        self._try.setEnabled(
            state == "stored" and self.table.chosen is not None and self.table.chosen.kind != "embedder"
        )
        self._remove.setEnabled(state in ("stored", "damaged", "unfinished"))

    def _fetch_all(self) -> None:
        wanted = self._wanted
        title = "Get the models, although this machine cannot run the study?"
        if self._obstacles and not dialogs.confirm(self, title, self._obstacles, "Get them"):
            return
        self.work(
            "Getting the models",
            lambda progress: fetch_missing(Store(), wanted, progress),
            "The study's models are ready.",
        )

    def _add(self, source: str, name: str | None = None, projector: str | None = None) -> None:
        self.work(
            f"Adding {source}",
            lambda progress: Store().add(source, name=name, projector=projector, progress=progress),
            lambda model: self.workbench.tell(
                f"{model.name} is ready. Its licence is {model.licence or 'unknown'}."
            ),
        )

    def _try_chosen(self) -> None:
        if (chosen := self.table.chosen) and chosen.kind and self.workbench.is_free():
            try_model(self, self._sound, chosen.name, chosen.kind)

    def _verify_chosen(self) -> None:
        name = self._chosen
        self.work(
            f"Verifying {name}",
            lambda progress: Store().verify(name, progress=progress),
            f"Every byte of {name} matches its checksum.",
        )

    def _remove_chosen(self) -> None:
        name = self._chosen
        text = (
            "This study uses it. " if name in self._wanted else ""
        ) + "Any file that it was added from is left alone."
        if dialogs.confirm(self, f"Remove {name} from this machine?", text, "Remove"):
            self.work(f"Removing {name}", lambda _: Store().remove(name), f"Removed {name}.")

    def _ask_for_source(self) -> None:
        source, name = line_edit("Source"), line_edit("Name", hint="By default, after the source")
        projector = line_edit("Audio projector", hint="Only for a model that hears audio")

        def pick_file(field: QLineEdit) -> None:
            for path in dialogs.choose_files(self, "Choose a model's file", "Models (*.gguf *.onnx)")[:1]:
                field.setText(str(path))

        def pick_folder() -> None:
            source.setText(str(dialogs.choose_folder(self, "Choose a model's folder") or source.text()))

        fields = {
            "Source": row(source, button("File", lambda: pick_file(source)), button("Folder", pick_folder)),
            "Name": row(name),
            "Audio projector": row(projector, button("Choose", lambda: pick_file(projector))),
        }
        about = (
            "A model's file or folder, or a hub id such as owner/name. "
            "It is copied into the store, and converted if need be."
        )
        dialog = dialogs.Dialog(self, "Add a model", label(about, "soft"), dialogs.form(fields), yes="Add")
        dialog.require(source)
        if dialog.ask():
            self._add(source.text().strip(), name.text().strip() or None, projector.text().strip() or None)
