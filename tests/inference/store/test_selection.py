"""Which files of a listing are taken."""

import pytest

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.engines.llama.selection import select_projector
from talkbooth.inference.store.selection import select

GGUFS = [
    "README.md",
    "M-BF16.gguf",
    "M-f16.gguf",
    "M-IQ4_XS.gguf",
    "M-Q4_0.gguf",
    "M-Q4_0_4_4.gguf",
    "M-Q4_K_M.gguf",
    "M-Q6_K.gguf",
    "M-Q6_K_L.gguf",
    "M-Q8_0/M-Q8_0-00001-of-00002.gguf",
    "M-Q8_0/M-Q8_0-00002-of-00002.gguf",
    "mmproj-M-Q8_0.gguf",
    "mmproj-M-f16.gguf",
]
CHECKPOINT = ["config.json", "tokenizer.json", "model.safetensors"]


@pytest.mark.parametrize(
    ("file", "quantization", "expected"),
    [
        (None, None, ["M-Q4_K_M.gguf"]),
        (None, "q6_k", ["M-Q6_K.gguf"]),
        (None, "Q4_0", ["M-Q4_0.gguf"]),
        (None, "F16", ["M-f16.gguf"]),
        (None, "Q8_0", GGUFS[9:11]),
        ("M-Q8_0", None, GGUFS[9:11]),
        ("*IQ4*", None, ["M-IQ4_XS.gguf"]),
    ],
)
def test_a_gguf_is_chosen_by_its_exact_label(file, quantization, expected):
    assert list(select(GGUFS, file, quantization).files) == expected


def named(stem, endings):
    return [f"{stem}{ending}.gguf" for ending in endings.split()]


# From public listings of these repositories.
GEMMA_2 = named(
    "gemma-2-9b-it-",
    "Q3_K_L Q3_K_L-Q8 Q4_K_L Q4_K_M Q4_K_M-fp16 Q6_K Q6_K-Q8 Q6_K-f32 Q8_0 Q8_0-f16 Q8_0_L f32",
)
GEMMA_4 = [
    *named("gemma-4-E2B-it-", "BF16 Q4_0 Q8_0"),
    *named("mmproj-gemma-4-E2B-it-", "BF16 Q8_0"),
    *named("mtp-gemma-4-E2B-it-", "BF16 Q4_0 Q8_0"),
]
GEMMA_4_QAT = ["gemma-4-12B-it-qat-UD-Q4_K_XL.gguf", *named("MTP/mtp-gemma-4-12B-it-", "Q4_0 Q8_0")]
GPT_OSS = [*named("eagle3-gpt-oss-20b-", "BF16 Q8_0"), "gpt-oss-20b-MXFP4.gguf"]
QWEN = [
    *named("Qwen3.6-27B-", "BF16 Q4_K_M Q8_0"),
    *named("dflash-Qwen3.6-27B-", "BF16 Q8_0"),
    *named("mtp-Qwen3.6-27B-", "BF16 Q4_0 Q8_0"),
]
WITH_DRAFTER = named("Qwen3.8-27B-GSQ-RCO-", "IQ3_S IQ3_S-mtp IQ3_XXS IQ3_XXS-mtp")


@pytest.mark.parametrize(
    ("listing", "file", "quantization", "expected"),
    [
        (GEMMA_2, None, None, "gemma-2-9b-it-Q4_K_M"),
        (GEMMA_2, None, "Q4_K_M", "gemma-2-9b-it-Q4_K_M"),
        (GEMMA_2, None, "q6_k", "gemma-2-9b-it-Q6_K"),
        (GEMMA_2, None, "Q8_0", "gemma-2-9b-it-Q8_0"),
        (GEMMA_2, None, "F32", "gemma-2-9b-it-f32"),
        (GEMMA_2, None, "Q4_K_M-fp16", "gemma-2-9b-it-Q4_K_M-fp16"),
        (GEMMA_2, "*Q6_K-Q8*", None, "gemma-2-9b-it-Q6_K-Q8"),
        (GEMMA_4, None, None, "gemma-4-E2B-it-Q8_0"),
        (GEMMA_4, None, "Q4_0", "gemma-4-E2B-it-Q4_0"),
        (GEMMA_4_QAT, None, None, "gemma-4-12B-it-qat-UD-Q4_K_XL"),
        (GPT_OSS, None, None, "gpt-oss-20b-MXFP4"),
        (QWEN, None, "Q8_0", "Qwen3.6-27B-Q8_0"),
        (WITH_DRAFTER, None, "IQ3_S", "Qwen3.8-27B-GSQ-RCO-IQ3_S"),
        (named("M-", "Q4_K_M UD-Q4_K_M"), None, None, "M-Q4_K_M"),
        (named("M-", "Q4_K_M UD-Q4_K_M"), None, "UD-Q4_K_M", "M-UD-Q4_K_M"),
        (named("M-", "Q8_0 UD-Q4_K_M"), None, None, "M-UD-Q4_K_M"),
        (named("M-", "fp16 q4"), None, None, "M-q4"),
        (["M-Q4_K_M.gguf", "old/M-Q4_K_M.gguf"], None, None, "M-Q4_K_M"),
    ],
)
def test_a_model_is_told_from_its_other_builds_and_its_drafters(listing, file, quantization, expected):
    assert select(listing, file, quantization).files == (f"{expected}.gguf",)


def test_a_whole_file_is_preferred_to_its_own_parts():
    listing = ["m-q4_k_m.gguf", "m-q4_k_m-00001-of-00002.gguf", "m-q4_k_m-00002-of-00002.gguf"]
    assert select(listing, None, None).files == ("m-q4_k_m.gguf",)


def test_a_projector_is_chosen_by_pattern_or_label():
    assert select_projector(GGUFS, "*mmproj*") == "mmproj-M-Q8_0.gguf"
    assert select_projector(GGUFS, "F16") == "mmproj-M-f16.gguf"
    with pytest.raises(ModelError, match=r"(?s)No single projector.*mmproj-M-f16"):
        select_projector(GGUFS, "Q4_K_M")


def test_a_checkpoint_is_taken_without_its_exports_and_training_state():
    extras = ["onnx/model.onnx", "gguf/m.gguf", "optimizer.pt", "checkpoint-500/model.safetensors"]
    assert list(select(CHECKPOINT + extras, None, None).files) == CHECKPOINT


def test_a_checkpoint_in_a_sub_folder_is_found_by_that_folder():
    listing = [f"final/{name}" for name in CHECKPOINT]
    assert list(select(listing, "final/", None).files) == listing


@pytest.mark.parametrize(
    ("listing", "options", "cause"),
    [
        (GGUFS, (None, "Q5_K_M"), r"(?s)no Q5_K_M file.*M-Q6_K\.gguf"),
        (GGUFS, ("absent.gguf", None), "No file matches"),
        (["a-Q4_K_M.gguf", "b-Q4_K_M.gguf"], (None, None), r"(?s)--file.*a-Q4_K_M.*b-Q4_K_M"),
        (named("M-", "Q4_K_M instruct-Q4_K_M"), (None, None), "Several files fit"),
        (named("M-", "Q4_K_M-v1 Q4_K_M-v2"), (None, None), "Several files fit"),
        (QWEN, (None, "Q4_0"), "no Q4_0 file"),
        (GEMMA_2, (None, "F16"), "no F16 file"),
        (["a.onnx", "a.onnx.json", "b.onnx", "b.onnx.json"], (None, None), "2 voices"),
        (["model.bin", "config.json", "vocabulary.txt"], (None, None), r"tokenizer\.json is missing"),
        (["adapter_config.json", "adapter_model.safetensors"], (None, None), "LoRA adapter"),
        (["config.json", "pytorch_model.bin"], (None, None), "PyTorch pickles"),
        (CHECKPOINT, ("model.safetensors", None), "Name the folder"),
        ([], (None, None), r"(?s)none of the things.*a GGUF file"),
    ],
)
def test_a_listing_without_one_clear_model_is_explained(listing, options, cause):
    with pytest.raises(ModelError, match=cause):
        select(listing, *options)
