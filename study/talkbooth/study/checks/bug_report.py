"""A few lines to paste into a bug report.

They are made from a fixed list of facts. No message is quoted, since one can hold a path, an address or a name.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import psutil

from talkbooth.inference.base import cuda
from talkbooth.inference.store import size_in_words
from talkbooth.study.checks.check import Diagnosis
from talkbooth.study.lifecycle import protocol


def computer() -> Iterator[str]:
    versions = protocol.versions()
    own, python, platform = (versions.pop(name) for name in ("talkbooth", "python", "platform"))
    yield f"Talkbooth {own}, Python {python}, {platform}"
    yield "packages: " + ", ".join(f"{name} {version}" for name, version in versions.items())
    yield "llama.cpp is built for: " + ", ".join(["cpu", *sorted(cuda.llama_backends())])
    memory, gpu = psutil.virtual_memory(), cuda.find_gpu()
    yield f"cores: {psutil.cpu_count(logical=False)}"
    yield f"memory: {size_in_words(memory.available)} free of {size_in_words(memory.total)}"
    if gpu is None:
        yield "GPU: none found"
        return
    yield f"GPU: {gpu.name}, {size_in_words(gpu.free_bytes)} free of {size_in_words(gpu.total_bytes)}"
    yield f"driver: {gpu.driver}, compute capability {gpu.capability and gpu.capability / 10}"
    yield from cuda.card_obstacles(gpu.driver, gpu.capability).values()


def bug_report(findings: Sequence[Diagnosis]) -> str:
    """The computer, and how its check went."""
    engines = Counter(engine for each in findings for engine in each.engines)
    ran = [
        f"{kind} on {device}" + (f" ({count} models)" if count > 1 else "")
        for (kind, device), count in sorted(engines.items())
    ]
    lines = [*computer(), f"engines: {', '.join(ran) or 'none ran'}"]
    for level in ("warning", "failure"):
        topics = dict.fromkeys(_topic(each) for each in findings if each.level == level)
        lines.append(f"{level}s: {', '.join(topics) or 'none'}")
    return "\n".join(lines)


def _topic(finding: Diagnosis) -> str:
    causes = dict.fromkeys(
        each.cause.name.lower().replace("_", " ") for each in finding.problems if each.cause
    )
    return f"{finding.topic} ({', '.join(causes)})" if causes else finding.topic
