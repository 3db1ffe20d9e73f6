"""Hugging Face's `speech-to-speech`, a real Realtime server, on loopback and around the demo's models.

It needs a Python 3.11 environment of its own, of about 2 GB:

    pip install torch==2.13.0
    pip install --no-deps speech-to-speech==1.1.0 pipecat-ai
    pip install torch==2.13.0 fastapi httpx jsonschema nltk==3.10.3 openai==2.28.0 onnxruntime pillow rich scipy \\
        sounddevice soxr "transformers>=5.18,<6" uvicorn websockets librosa==0.11.0 lingua-language-detector \\
        faster-whisper silero-vad

Set TALKBOOTH_TEST_OPEN_SERVER to that environment's folder. pipecat-ai is there only for its Smart Turn model.
"""

import contextlib
import json
import os
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import soxr

from tests.inference.servers import free_port

VARIABLE = "TALKBOOTH_TEST_OPEN_SERVER"
START_S = 400
# Its resampler takes many seconds a sentence from Piper's own rate.
RATE = 24_000
# In place of what it would download as it starts.
FILES = {
    "hub/snakers4_silero-vad_master/hubconf.py": "from silero_vad import load_silero_vad\n"
    "def silero_vad():\n    return load_silero_vad(), None\n",
    "taggers/averaged_perceptron_tagger_eng/unused": "",
    **{
        f"tokenizers/punkt_tab/english/{name}": ""
        for name in ("collocations.tab", "sent_starters.txt", "abbrev_types.txt", "ortho_context.tab")
    },
}


@contextlib.contextmanager
def piper_server(path):
    """OpenAI's speech endpoint, which sends each sentence as soon as it is made."""
    from piper import PiperVoice

    voice = PiperVoice.load(path)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            self.send_response(200)
            self.send_header("Content-Type", "audio/pcm")
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                for chunk in voice.synthesize(text):
                    self.wfile.write(
                        soxr.resample(chunk.audio_int16_array, chunk.sample_rate, RATE).tobytes()
                    )

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


@contextlib.contextmanager
def open_server(store, chat_url, folder, *options):
    """Its address. Only its models are set, and its chat model and its voice are on loopback."""
    home, port, log = Path(os.environ[VARIABLE]), free_port(), folder / "open-server.log"
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    offline = {"TORCH_HOME": str(folder), "NLTK_DATA": str(folder), "HF_HUB_OFFLINE": "1"}
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")} | offline
    with piper_server(store.get("piper-ljspeech").path) as voice_url, log.open("wb") as output:
        settings = {
            "host": "127.0.0.1",
            "port": port,
            "smart_turn_model_path": next(home.rglob("smart-turn-v3.2-cpu.onnx")),
            "stt": "faster-whisper",
            "faster_whisper_stt_model_name": store.get("whisper-base").path,
            "llm_backend": "chat-completions",
            "responses_api_base_url": chat_url,
            "responses_api_api_key": "none",
            "model_name": "local",
            "tts": "openai",
            "openai_tts_base_url": voice_url,
            "openai_tts_sample_rate": RATE,
        }
        arguments = [part for name, value in settings.items() for part in (f"--{name}", str(value))]
        command = [next(home.glob("*/speech-to-speech*")), "serve", *arguments, *options]
        with subprocess.Popen(command, stdout=output, stderr=output, env=environment, cwd=folder) as process:
            try:
                deadline = time.perf_counter() + START_S
                while not _listens(port):
                    assert process.poll() is None and time.perf_counter() < deadline, log.read_text()
                    time.sleep(0.2)
                yield f"ws://127.0.0.1:{port}/v1/realtime"
            finally:
                process.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
