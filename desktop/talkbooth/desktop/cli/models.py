"""`talkbooth models`: the local model store."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from talkbooth.desktop.cli.arguments import AsJson, Yes, also_takes
from talkbooth.desktop.cli.terminal import confirm, err, out, print_json, print_table, showing_progress

if TYPE_CHECKING:
    from talkbooth.inference.store import Store, StoredModel

app = typer.Typer(help="List, add, verify and remove the models on this machine.")


def fetch(store: "Store", names: Iterable[str]) -> None:
    """Add those of the named models that are missing or damaged, showing progress on standard error."""
    from talkbooth.study.responses.loading import fetch_missing

    with showing_progress() as progress:
        models = fetch_missing(store, names, progress)
    for model in models:
        err.print(_summary(model))


@app.command("list")
def list_models(as_json: AsJson = False) -> None:
    """Show the models on this machine, and those in the catalogue."""
    from talkbooth.inference.base.errors import ModelError
    from talkbooth.inference.store import Store, catalogue, size_in_words

    store = Store()
    models, damaged = [], {}
    for name in store.names():
        try:
            models.append(store.get(name))
        except ModelError as error:
            damaged[name] = str(error)
    stored = {model.name for model in models}
    entries = catalogue().values()
    if as_json:
        print_json(
            {
                "folder": str(store.folder),
                "models": [
                    asdict(m) | {"path": str(m.path), "projector": m.projector and str(m.projector)}
                    for m in models
                ],
                "damaged": [{"name": name, "problem": problem} for name, problem in damaged.items()],
                "unfinished": store.unfinished(),
                "catalogue": [
                    entry.model_dump(exclude={"checksums"}) | {"stored": entry.name in stored}
                    for entry in entries
                ],
            }
        )
        return

    out.print(f"{'On this machine' if models else 'No models yet'}, in {store.folder}")
    print_table(
        ("Name", "Kind", "Size", "Weights", "Licence", "Source"),
        [
            (m.name, m.kind, size_in_words(m.size), m.quantization or "", m.licence or "unknown", m.source)
            for m in models
        ],
    )
    for problem in damaged.values():
        out.print(f"\n{problem}")
    for name in store.unfinished():
        out.print(f"\n{name} is unfinished. Add it again to continue, or remove it to free the space.")
    out.print("\nIn the catalogue; add one with: talkbooth models add NAME")
    rows = []
    for entry in entries:
        if entry.name not in stored:
            about = entry.description if entry.tested else f"{entry.description} (untested)"
            rows.append((entry.name, entry.kind, size_in_words(entry.download), entry.licence, about))
    print_table(("Name", "Kind", "Download", "Licence", "About"), rows)


_OF_A_MODEL = {
    "name": "The name that studies will use.",
    "file": "A file, pattern or sub-folder within the source.",
    "revision": "A branch, tag or commit on the hub.",
    "quantization": "Q8_0 or Q4_K_M for a Llama checkpoint, or which GGUF file to take.",
    "projector": "An audio model's mmproj file: a path, or a pattern on the hub.",
    "licence": "The licence to record, if the source has none.",
}


@app.command()
@also_takes({name: Annotated[str, typer.Option(help=about)] for name, about in _OF_A_MODEL.items()})
def add(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...", help="A catalogue name, a hub id (owner/name), a file, a folder, or a study."
        ),
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what a study needs.")] = False,
    anyway: Annotated[
        bool, typer.Option("--anyway", help="Get a study's models although this machine cannot run it.")
    ] = False,
    **flags: Any,
) -> None:
    """Download, copy or convert models. Run it again to continue a download or to repair a model."""
    from talkbooth.inference.base.errors import ModelError
    from talkbooth.inference.store import Store

    if len(sources) > 1 and any(flags[x] for x in ("name", "file", "revision", "projector")):
        raise ModelError("--name, --file, --revision and --projector describe one model. Add one at a time.")
    studies = [source for source in sources if (Path(source) / "study.toml").is_file()]
    if dry_run and studies != sources:
        raise ModelError("--dry-run is for a study's folder. For a model's size, see: talkbooth models list")
    store = Store()
    for source in sources:
        if source in studies:
            _add_study(store, Path(source), dry_run=dry_run, anyway=anyway)
            continue
        with showing_progress() as progress:
            model = store.add(source, progress=progress, **flags)
        out.print(_summary(model))


def _add_study(store: "Store", folder: Path, *, dry_run: bool, anyway: bool) -> None:
    from talkbooth.inference.base.errors import ModelError
    from talkbooth.inference.base.machine import Hardware
    from talkbooth.study.checks.needs import needs_of
    from talkbooth.study.design.loading import load_study

    needs = needs_of(load_study(folder), store, Hardware.here())
    out.print(f"What {folder} needs:")
    for topic, text in needs.facts.items():
        out.print(f"  {topic + ':':10}{text}")
    out.print(f"This machine {'does not have' if needs.obstacles else 'has'} what the study needs.")
    obstacles = "\n".join(problem.in_words() for problem in needs.obstacles)
    if obstacles and needs.missing and not (anyway or dry_run):
        remedy = "To get the models all the same, as for another computer's kit, add --anyway."
        raise ModelError(f"{obstacles}\nNothing was downloaded.", needs.obstacles[0].cause, remedy)
    if obstacles:
        out.print(obstacles)
    if not dry_run:
        fetch(store, needs.missing)
        out.print(f"All the models of {folder} are on this machine.")


@app.command()
def verify(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="By default, all.")] = None,
) -> None:
    """Check every byte of the stored models against their checksums."""
    from talkbooth.inference.base.errors import ModelError
    from talkbooth.inference.store import Store

    store = Store()
    chosen = names or store.names()
    if not chosen:
        out.print("There are no models to verify.")
    problems = []
    for name in chosen:
        try:
            with showing_progress(quiet=True) as progress:
                model = store.verify(name, progress=progress)
        except ModelError as error:
            problems.append(str(error))
        else:
            out.print(f"{name} is whole: sha256 {model.sha256}")
    if problems:
        raise ModelError("\n".join(problems))


@app.command()
def remove(
    names: Annotated[list[str], typer.Argument(metavar="NAME...")],
    yes: Yes = False,
) -> None:
    """Delete models from this machine. The files that they were added from are left alone."""
    from talkbooth.inference.store import Store

    store = Store()
    names = list(dict.fromkeys(names))
    for name in names:
        store.require_present(name)
    if not (yes or confirm(f"Delete {', '.join(names)} from {store.folder}?")):
        out.print("Nothing was removed.")
        return
    for name in names:
        store.remove(name)
        out.print(f"Removed {name}.")


def _summary(model: "StoredModel") -> str:
    from talkbooth.inference.store import size_in_words

    facts = (
        model.kind,
        model.quantization,
        size_in_words(model.size),
        f"licence {model.licence or 'unknown'}",
    )
    return f"{model.name} is ready ({', '.join(filter(None, facts))})."
