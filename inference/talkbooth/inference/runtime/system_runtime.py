"""A study's systems, ready to answer on this machine."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

from talkbooth.inference.base.conversation import Conversation, ConversationalSystem, ConversationSetup
from talkbooth.inference.base.errors import ModelError, ResponseError
from talkbooth.inference.base.machine import Hardware
from talkbooth.inference.base.sound import SPEECH_RATE, Sound, resample, silence
from talkbooth.inference.base.system import Capabilities, System, Tool, Turn
from talkbooth.inference.conversation.adapter import AdapterParts, TurnTakingAdapter
from talkbooth.inference.conversation.delay import DelayedConversation
from talkbooth.inference.conversation.normalised_conversation import NormalisedConversation
from talkbooth.inference.conversation.speech_tracker import Detector
from talkbooth.inference.conversation.transcribed_conversation import SilentSystem, TranscribedConversation
from talkbooth.inference.conversation.turn_taking import TurnTaking
from talkbooth.inference.conversation.turn_transcriber import TurnTranscriber
from talkbooth.inference.conversation.turn_words import TurnWords
from talkbooth.inference.engines.engine import Engine, EngineOptions
from talkbooth.inference.engines.recogniser import RecogniserEngine
from talkbooth.inference.engines.registry import engine_of
from talkbooth.inference.engines.voice import VoiceEngine
from talkbooth.inference.hardware.placement import default_threads
from talkbooth.inference.runtime.memory_plan import contexts_of, hears, plan
from talkbooth.inference.runtime.voice_stream_worker import VoiceStreamWorker
from talkbooth.inference.speech.levelling import loudness
from talkbooth.inference.speech.normalised_system import OUTPUT_RATE, NormalisedSystem
from talkbooth.inference.speech.streaming_transcriber import ExactTranscriber, StreamingTranscriber
from talkbooth.inference.speech.transcriber import Transcriber
from talkbooth.inference.store import Store, StoredModel
from talkbooth.inference.systems.adapted import AdaptedSystem
from talkbooth.inference.systems.config import SystemsConfig
from talkbooth.inference.systems.specs import ReadsAhead, SystemParts, SystemSpec, WarmsUp
from talkbooth.inference.systems.validating import ValidatingSystem
from talkbooth.inference.workers.pool import WorkerPool, WorkerSpec
from talkbooth.inference.workers.worker import Worker

PLACES = {"cpu": "the CPU", "cuda": "the GPU", "metal": "Metal"}


@dataclass(frozen=True)
class MachineLimits:
    device: str = "auto"
    memory_gb: float | None = None
    threads: int | None = None
    timeout_s: float = 120.0


class SystemRuntime:
    """Making one loads nothing, and raises `ModelError` for whatever can be seen to stand in the way.

    Systems that name the same model share its worker. Methods can be called from any thread.
    """

    def __init__(
        self,
        systems_config: SystemsConfig,
        store: Store,
        limits: MachineLimits,
        hardware: Hardware | None = None,
    ) -> None:
        hardware = hardware or Hardware.here()
        self._declared: dict[str, Capabilities] = {}
        systems_config = dataclasses.replace(systems_config, declared=self._declared, runs_plug_ins=True)
        self.systems_config = systems_config
        self.models = systems_config.resolve(store)
        self._on_paper = {
            spec.name: systems_config.describe(spec, self.models) for spec in systems_config.specs
        }
        self._gpu = hardware.gpu
        self._threads = limits.threads or default_threads()
        self._plan = plan(systems_config, self.models, hardware, limits.device, limits.memory_gb)
        self.memory_plan = self._plan.sentences
        specs = {name: self._worker_spec(model) for name, model in self.models.items()}
        self._pool = WorkerPool(
            specs, self._plan.budgets, strict=limits.device == "cuda", timeout_s=limits.timeout_s
        )
        self._transcribers = {
            name: Transcriber(functools.partial(self._pool.worker, name), quick=systems_config.quick_decoding)
            for name, model in self.models.items()
            if model.kind == "whisper"
        }
        self._voice_stream = VoiceStreamWorker(limits.timeout_s)
        self._conversational: dict[str, ConversationalSystem] = {}
        self._readers: dict[str, ReadsAhead] = {}
        self._warming: dict[str, WarmsUp] = {}
        self._verbatim: dict[str, System] = {}
        self._systems = {spec.name: self._build(spec, limits.timeout_s) for spec in systems_config.specs}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._pool.close()
        self._voice_stream.close()
        for system in self._warming.values():
            system.close()

    @functools.cached_property
    def descriptions(self) -> dict[str, dict[str, Any]]:
        """By name. It starts the adapted systems, so as to list no model that one turns out not to use."""
        self._start_adapted(self._systems)
        described = {}
        for name, each in self._on_paper.items():
            unused = self._unused_turn_taking(name)
            described[name] = each | {
                "models": {role: each["models"][role] for role in self._roles(name)},
                "settings": {key: value for key, value in each["settings"].items() if key not in unused},
            }
        return described

    @property
    def running(self) -> dict[str, int]:
        return self._pool.running

    def system(self, name: str) -> NormalisedSystem:
        return self._systems[name]

    def verbatim(self, name: str) -> System:
        """The same system with no word limit, normaliser or voice."""
        return self._verbatim[name]

    def connect(self, name: str, setup: ConversationSetup) -> Conversation:
        """A hands-free conversation with any system. It loads what is missing, so `prepare` makes it quick."""
        self.prepare([name])
        shared, spec = self.systems_config, self.systems_config.spec(name)
        turn_taking = spec.turn_taking_in(shared)
        conversation: Conversation
        if self.takes_turns(name):
            conversation = self._conversational[name].connect(setup)
            if spec.adapted:
                parts = self._adapter_parts(name, SilentSystem(), TurnTaking())
                conversation = TranscribedConversation(conversation, parts)
            conversation = NormalisedConversation(conversation, shared.blinding_options, shared.language)
        else:
            parts = self._adapter_parts(name, self.system(name), turn_taking, setup.tools)
            if setup.tools:
                # They are most of the prompt, and the first reply should not wait for them.
                parts.read_ahead(())
            conversation = TurnTakingAdapter(parts, setup)
        return DelayedConversation(conversation, turn_taking.delay_s) if turn_taking.delay_s else conversation

    def takes_turns(self, name: str) -> bool:
        """By itself, and not through the adapter."""
        self._start_adapted([name])
        return name in self._conversational and getattr(self._conversational[name], "takes_turns", True)

    @property
    def transcribes_alike(self) -> bool:
        """Whether one recogniser writes down the user's turns, whichever system they talk with."""
        whispers = {self._roles(name).get("whisper", self.systems_config.whisper) for name in self._systems}
        return len(whispers) == 1 and all(self.systems_config.spec(x).adapted for x in self._conversational)

    def voice_detector(self) -> Detector:
        """For a new stream of sound."""
        return self._voice_stream.detector()

    def warm_up(self) -> None:
        """Prove every system by a real inference. As many as fit stay loaded."""
        for name in self._systems:
            self._load([name])
        # Where every response is stored, a session may have no use for a server, and no network.
        self._warm(self._systems if self.systems_config.live else ())
        # The loudness meter loads on first use, which must not fall within the first reply.
        loudness(silence(1.0, OUTPUT_RATE))

    def is_ready(self, names: Sequence[str]) -> bool:
        loaded = self._models_of(names) <= self._pool.running.keys()
        loaded &= self._voice_stream.ready or not self.systems_config.hands_free
        return loaded and not self._cold(names) and not self._undeclared(names)

    def prepare(self, names: Sequence[str]) -> None:
        """Load what these systems need, and the study's Whisper, unloading others if memory is short."""
        self._load(names)
        self._warm(names)

    def _undeclared(self, names: Iterable[str]) -> list[str]:
        return [x for x in names if self.systems_config.spec(x).adapted and x not in self._declared]

    def _start_adapted(self, names: Iterable[str]) -> None:
        for name in self._undeclared(names):
            self._declared[name] = self._verbatim[name].capabilities

    def _cold(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name in self._warming and not self._warming[name].warmed_up]

    def _warm(self, names: Iterable[str]) -> None:
        def warm_up(name: str) -> None:
            self._systems[name].learn_from(self._warming[name].warm_up())

        pool = ThreadPoolExecutor()
        try:
            list(pool.map(warm_up, self._cold(names)))
        finally:
            # After Ctrl-C, it is `close` that ends the wait.
            pool.shutdown(wait=False)

    def _load(self, names: Sequence[str]) -> None:
        self._start_adapted(names)
        for name in names if self.systems_config.uses_tools else ():
            if not self._verbatim[name].capabilities.tools:
                raise ModelError(
                    f"The study has tasks with tools, and the capabilities of {name!r} lack tools=True."
                )
        self._pool.load(self._models_of(names))
        if self.systems_config.hands_free:
            try:
                self._voice_stream.start()
            except ResponseError as error:
                raise ModelError.of([error], "A model failed to load.") from error
        for name in names:
            try:
                if name in self._readers:
                    self._readers[name].read_ahead("", False)
            except ResponseError as error:
                raise ModelError.of([error], f"The system {name!r} cannot start.") from error

    def listen(self, histories: Mapping[str, Sequence[Turn]]) -> list[StreamingTranscriber]:
        """Listeners for a take, given each system's conversation so far."""
        early, quick = self.systems_config.transcribe_early, self.systems_config.quick_decoding
        ears = {name: self._roles(name).get("whisper") for name in histories}
        listeners = []
        for whisper in dict.fromkeys(ear for ear in ears.values() if ear) or [self.systems_config.whisper]:
            readers = [
                functools.partial(self._readers[name].read_ahead, history=histories[name])
                for name, ear in ears.items()
                if ear == whisper and name in self._readers
            ]
            engine = engine_of(self.models[whisper])
            if early:
                listeners.append(StreamingTranscriber(self._transcribers[whisper], [*readers]))
            elif not quick and issubclass(engine, RecogniserEngine) and engine.has_rough_drafts:
                listeners.append(ExactTranscriber(self._transcribers[whisper], [*readers]))
        return listeners

    def transcribe(self, sound: Sound, names: Sequence[str] = ()) -> str:
        """By a Whisper that these systems use anyway, or else the study's. Raises `NoSpeechError`."""
        ears = (self._roles(name).get("whisper") for name in names)
        return self._transcribers[next(filter(None, ears), self.systems_config.whisper)].hear(sound).text

    def voice_item(self, voice: str, text: str) -> Sound:
        self._pool.load({self.systems_config.whisper, voice})
        return self._speak(voice, text)

    def has_speech(self, sound: Sound) -> bool:
        worker: Worker[RecogniserEngine] = self._pool.worker(self.systems_config.whisper)
        return worker.call(RecogniserEngine.has_speech, resample(sound, SPEECH_RATE).samples)

    def devices(self, name: str) -> dict[str, str]:
        """Where each of a system's engines ran when it was proven."""
        return {role: self._pool.devices[model] for role, model in self._roles(name).items()}

    def computes_on_cpu(self, name: str) -> bool:
        return self.devices(name).get("chat") == "cpu"

    def engines(self) -> list[tuple[str, str]]:
        """The kind and the device of each model that has been proven."""
        return [(self.models[name].kind, device) for name, device in self._pool.devices.items()]

    def device_summary(self) -> str:
        used = sorted(set(self._pool.devices.values()))
        return "+".join(used)

    def device_report(self) -> list[str]:
        """Sentences on where the models that were loaded so far really ran, and why."""
        lines = []
        for device in sorted(set(self._pool.devices.values())):
            names = ", ".join(name for name, used in self._pool.devices.items() if used == device)
            card = f" ({self._gpu.name})" if device == "cuda" and self._gpu else ""
            lines.append(f"On {PLACES[device]}{card}: {names}.")
        return lines

    @property
    def warnings(self) -> list[str]:
        return [*self._plan.placement.notes, *self._pool.notes]

    def _adapter_parts(
        self, name: str, system: System, turn_taking: TurnTaking, tools: tuple[Tool, ...] = ()
    ) -> AdapterParts:
        shared = self.systems_config
        reader = None if self.takes_turns(name) else self._readers.get(name)
        transcriber = self._transcribers[self._roles(name).get("whisper", shared.whisper)]
        return AdapterParts(
            system,
            self._voice_stream.detector(),
            TurnTranscriber(transcriber, TurnWords(shared.language), turn_taking.quick_decoding),
            turn_taking,
            shared.spec(name).hears_history(),
            shared.longest_turn_s,
            lambda history: reader and reader.read_ahead("", False, history, tools),
            lambda history: reader is not None and reader.is_crowded(history, tools),
        )

    def _unused_turn_taking(self, name: str) -> set[str]:
        """The settings that play no part for it. Two systems must not seem to differ by one of them."""
        if not self.takes_turns(name):
            return set()
        unused = TurnTaking.model_fields.keys() - {
            "delay_s",
            *getattr(self._conversational[name], "honours", ()),
        }
        own = self.systems_config.spec(name).turn_taking
        if own and (stated := unused & own.model_fields_set):
            raise ModelError(
                f"{name!r} takes turns by itself. Remove `{min(stated)}` from its `turn_taking`."
            )
        return {f"turn_taking.{key}" for key in unused}

    def _roles(self, name: str) -> dict[Any, str]:
        return self.systems_config.roles(self.systems_config.spec(name))

    def _models_of(self, names: Iterable[str]) -> set[str]:
        return {
            self.systems_config.whisper,
            *(model for name in names for model in self._roles(name).values()),
        }

    def _worker_spec(self, model: StoredModel) -> WorkerSpec:
        contexts = contexts_of(self.systems_config, model.name)
        projector = model.projector if hears(self.systems_config, model.name) else None

        def start(worker: Worker[Any], device: str) -> str:
            language = self.systems_config.language
            options = EngineOptions(device, self._threads, language, contexts, projector)
            worker.load(engine_of(model), model.path, options)
            used: str = worker.call(Engine.prove)
            if used != "cpu":
                # A GPU loads or compiles each kernel when it is first used, which must not fall within a reply.
                worker.call(Engine.warm_up)
            return used

        return WorkerSpec(self._plan.placement.devices[model.name], self._plan.needs[model.name], start)

    def _build(self, spec: SystemSpec, engine_s: float) -> NormalisedSystem:
        systems_config, roles = self.systems_config, self.systems_config.roles(spec)
        hear = self._transcribers[roles["whisper"]].hear if "whisper" in roles else None
        limits = spec.time_limits(engine_s, systems_config.blinding_options.max_words)
        system = spec.build(SystemParts(systems_config, limits, hear, self._pool.worker))
        if isinstance(system, ReadsAhead):
            self._readers[spec.name] = system
        if isinstance(system, ConversationalSystem):
            self._conversational[spec.name] = system
        if isinstance(system, WarmsUp):
            self._warming[spec.name] = system
        if spec.adapted:
            system = AdaptedSystem(spec.name, system, hear, systems_config, has_voice="voice" in roles)
        voice = functools.partial(self._speak, roles["voice"]) if "voice" in roles else None
        self._verbatim[spec.name] = ValidatingSystem(system, self.has_speech, limits)
        return NormalisedSystem(
            self._verbatim[spec.name],
            voice,
            systems_config.blinding_options,
            language=systems_config.language,
            marks_thoughts="chat" in roles,
        )

    def _speak(self, voice: str, text: str) -> Sound:
        worker: Worker[VoiceEngine] = self._pool.worker(voice)
        return worker.call(VoiceEngine.speak, text)
