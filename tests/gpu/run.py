"""Run the GPU tests and then the latency benchmark on this machine's card: python tests/gpu/run.py

Arguments go to the benchmark. The exit status is 0 if both passed, 1 if either failed, and 2 without a GPU.
"""

import subprocess
import sys
from pathlib import Path

from talkbooth.inference.base.machine import Hardware
from talkbooth.inference.engines.registry import engine_versions

ROOT = Path(__file__).resolve().parents[2]


def main():
    hardware = Hardware.here()
    if hardware.gpu is None:
        # pytest would skip every test and report success.
        print(
            "There is no working NVIDIA GPU and driver, so nothing was run. Check `nvidia-smi`.",
            file=sys.stderr,
        )
        return 2
    print(f"{hardware.gpu.name}, {hardware.gpu.free_bytes / 1e9:.1f} GB free")
    print(", ".join(f"{name} {version}" for name, version in engine_versions().items()), flush=True)
    steps = {
        "GPU tests": ["-m", "pytest", "-v", "-m", "gpu", ROOT / "tests" / "gpu"],
        "Benchmark": ["-m", "tests.benchmarks.latency", "--device", "cuda", *sys.argv[1:]],
    }
    codes = {
        name: subprocess.call([sys.executable, *arguments], cwd=ROOT) for name, arguments in steps.items()
    }
    for name, code in codes.items():
        print(f"{name}: {f'failed (exit code {code})' if code else 'passed'}")
    return int(any(codes.values()))


if __name__ == "__main__":
    sys.exit(main())
