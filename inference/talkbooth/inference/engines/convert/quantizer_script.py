"""Run as `quantizer_script.py SOURCE TARGET QUANTIZATION`. llama.cpp logs a line for each tensor."""

import ctypes
import os
import sys

from talkbooth.inference.base.cuda import preload_libraries

BUFFER_BYTES = 256 * 2**20
"""llama.cpp's default lets a large embedding matrix take gigabytes."""

if __name__ == "__main__":
    preload_libraries()
    import llama_cpp

    source, target, quantization = sys.argv[1:]
    llama_cpp.llama_backend_init()
    parameters = llama_cpp.llama_model_quantize_default_params()
    parameters.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{quantization}")
    parameters.max_buf_size = BUFFER_BYTES
    sys.exit(
        llama_cpp.llama_model_quantize(os.fsencode(source), os.fsencode(target), ctypes.pointer(parameters))
    )
