"""The libraries as their own documentation shows them, to measure Talkbooth against.

    python -m tests.benchmarks.stock WHISPER CHAT_A CHAT_B VOICE AUDIO_DIR [cpu|cuda]

Prints the seconds from the end of each question until both replies have their first sentence as sound.
"""

import json
import os
import re
import sys
import time
from pathlib import Path

os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_OFFLINE="1")

from talkbooth.inference.base.cuda import preload_libraries
from talkbooth.inference.hardware.placement import default_threads
from talkbooth.study.design.settings import Responses
from talkbooth.study.session.rehearsal.clips import read_clips


def load_whisper(path, device):
    preload_libraries()
    from faster_whisper import WhisperModel

    return WhisperModel(str(path), device=device, compute_type="auto", cpu_threads=default_threads())


def load_chat(path, device):
    preload_libraries()
    from llama_cpp import Llama

    layers = -1 if device == "cuda" else 0
    return Llama(str(path), n_ctx=2048, n_threads=default_threads(), n_gpu_layers=layers, verbose=False)


def transcribe(whisper, samples):
    segments, _ = whisper.transcribe(samples)
    return "".join(segment.text for segment in segments).strip()


def stream(chat, question, most_tokens):
    talk = [{"role": "system", "content": Responses().prompt}, {"role": "user", "content": question}]
    for event in chat.create_chat_completion(talk, temperature=0, max_tokens=most_tokens, stream=True):
        if piece := event["choices"][0]["delta"].get("content"):
            yield piece


def first_sentence(pieces):
    said = ""
    for piece in pieces:
        said += piece
        if re.search(r"[^\W\d]{2}[.!?]\s", said):
            break
    return said


def main(whisper_path, chat_a, chat_b, voice_path, audio, device="cpu"):
    whisper = load_whisper(whisper_path, device)
    chats = [load_chat(path, device) for path in (chat_a, chat_b)]
    from piper import PiperVoice

    if device == "cuda":
        preload_libraries(voices=True)
    voice = PiperVoice.load(voice_path, use_cuda=device == "cuda")
    clips = read_clips(Path(audio))
    rows = []
    # The first round only warms the libraries up.
    for clip in [clips[-1], *clips]:
        released = time.perf_counter()
        question = transcribe(whisper, clip.sound.samples)
        for chat in chats:
            list(voice.synthesize(first_sentence(stream(chat, question, 100))))
        rows.append({"clip": clip.name, "transcript": question, "total_s": time.perf_counter() - released})
    print(json.dumps(rows[1:]))


if __name__ == "__main__":
    main(*sys.argv[1:])
