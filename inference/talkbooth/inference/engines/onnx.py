"""What the engines that run on ONNX Runtime share."""

import sys
from pathlib import Path
from typing import Any

from talkbooth.inference.base.cuda import preload_libraries
from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.machine import Hardware
from talkbooth.inference.engines.engine import EngineOptions

LIBRARIES = ("onnxruntime", "onnxruntime-gpu")
# The last line built for CUDA 12, which CTranslate2 needs too.
GPU_ONNXRUNTIME = "onnxruntime-gpu[cuda,cudnn]==1.26.0"
_PIP = f'"{sys.executable}" -m pip'
_FIX = (
    f"Run the set-up again, or: {_PIP} uninstall -y onnxruntime onnxruntime-gpu, "
    f'and then: {_PIP} install "{GPU_ONNXRUNTIME}"'
)
CLASH = f"onnxruntime and onnxruntime-gpu are both installed and overwrite each other. {_FIX}"
_GRAPH_FIELD = 7


def check_graph(path: Path) -> None:
    """As a plain protocol buffer, since importing ONNX Runtime outside a worker would start its telemetry."""
    from google.protobuf import empty_pb2, message, unknown_fields

    try:
        fields = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(path.read_bytes()))
    except message.DecodeError:
        fields = ()
    if not any(field.field_number == _GRAPH_FIELD for field in fields):
        raise ModelError(f"{path.name} is truncated, or is not an ONNX model. Copy or download it again.")


def gpu_obstacle(hardware: Hardware) -> str | None:
    if card := hardware.card_obstacles().get("voice"):
        return card
    if "onnxruntime-gpu" not in hardware.onnxruntime:
        return f"Voices cannot use the GPU, since only the CPU's onnxruntime is installed. {_FIX}"
    return CLASH if len(hardware.onnxruntime) > 1 else None


def open_session(path: Path, options: EngineOptions, *, spin: bool = True) -> Any:
    """Threads that `spin` between a run's steps finish a little sooner, for much more processor time."""
    providers: list[object] = ["CPUExecutionProvider"]
    if options.device == "cuda":
        preload_libraries(voices=True)
        # Every phrase has a new length, so an exhaustive search for kernels would never end.
        providers.insert(0, ("CUDAExecutionProvider", {"cudnn_conv_algo_search": "HEURISTIC"}))
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads
    settings.log_severity_level = 3
    # Idle threads that spin would take the cores from the engine whose turn comes next.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    if not spin:
        settings.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # A voice samples its intonation. Seeded, the same phrases in the same order sound the same.
    onnxruntime.set_seed(1)
    session = onnxruntime.InferenceSession(str(path), settings, providers=providers)
    # Otherwise a failure on the GPU moves the session to the CPU without a word.
    session.disable_fallback()
    return session


def device_of(session: Any) -> str:
    return "cuda" if session.get_providers()[0] == "CUDAExecutionProvider" else "cpu"
