"""A checkpoint's tokenizer and chat template, in llama.cpp's terms."""

import re
from dataclasses import dataclass
from typing import Any

import gguf

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.engines.convert.checkpoint import Checkpoint, tokens_by_id

LLAMA_3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
PRE_TOKENIZERS: dict[tuple[str, ...], str] = {
    ("ByteLevel with words",): "gpt-2",
    ("Digits one by one", "ByteLevel with words"): "smollm",
    (f"Split on {LLAMA_3_SPLIT}", "ByteLevel"): "llama-bpe",
}
"""llama.cpp's names for its built-in ways of splitting text. A wrong one quietly harms replies."""

SENTENCEPIECE_STEPS = {"Prepend", "Replace", "Metaspace"}
BYTE_TOKEN = re.compile(r"<0x[0-9A-F]{2}>")


@dataclass(frozen=True)
class Vocabulary:
    tokens: list[str]
    types: list[gguf.TokenType]
    merges: list[tuple[str, str]]
    pre_tokenizer: str | None
    """None for a SentencePiece vocabulary, such as Llama 2's."""
    adds_space: bool
    adds_start: bool
    start: int | None
    stops: list[int]
    template: str

    def add_to(self, writer: gguf.GGUFWriter) -> None:
        writer.add_tokenizer_model("gpt2" if self.pre_tokenizer else "llama")
        writer.add_tokenizer_pre(self.pre_tokenizer or "default")
        writer.add_token_list(self.tokens)
        writer.add_token_types(self.types)
        if self.pre_tokenizer:
            writer.add_token_merges([" ".join(pair) for pair in self.merges])
        else:
            # llama.cpp joins the pair with the best score first, so a token's score is its merge's rank.
            ranks = {"".join(pair): rank for rank, pair in reversed(list(enumerate(self.merges)))}
            writer.add_token_scores([-float(ranks.get(token, len(self.merges))) for token in self.tokens])
            writer.add_add_space_prefix(self.adds_space)
            if gguf.TokenType.UNKNOWN in self.types:
                writer.add_unk_token_id(self.types.index(gguf.TokenType.UNKNOWN))
        if self.start is not None:
            writer.add_bos_token_id(self.start)
        writer.add_add_bos_token(self.adds_start)
        # GGUF has room for three tokens that end a reply.
        slots = (writer.add_eos_token_id, writer.add_eot_token_id, writer.add_eom_token_id)
        for add, stop in zip(slots, self.stops, strict=False):
            add(stop)
        writer.add_chat_template(self.template)


def read_vocabulary(checkpoint: Checkpoint) -> Vocabulary:
    tokenizer = checkpoint.settings("tokenizer.json")
    settings = checkpoint.settings("special_tokens_map.json") | checkpoint.settings("tokenizer_config.json")
    steps = _steps(tokenizer.get("normalizer")) + _steps(tokenizer.get("pre_tokenizer"))
    pre_tokenizer = _recognise(tokenizer["model"], steps)

    size = checkpoint.config["vocab_size"]
    known = tokens_by_id(tokenizer, size)
    types = dict.fromkeys(known, gguf.TokenType.NORMAL)
    for token in tokenizer.get("added_tokens") or ():
        types[token["id"]] = gguf.TokenType.CONTROL if token.get("special") else gguf.TokenType.USER_DEFINED
    numbers = {text: number for number, text in known.items()}
    if not pre_tokenizer:
        types |= {number: gguf.TokenType.BYTE for number, text in known.items() if BYTE_TOKEN.fullmatch(text)}
        if (unknown := tokenizer["model"].get("unk_token")) in numbers:
            types[numbers[unknown]] = gguf.TokenType.UNKNOWN

    def special(role: str) -> list[int]:
        """The tokenizer's word comes first: a fine-tune often changes it and leaves config.json alone."""
        token = settings.get(f"{role}_token")
        found = [numbers.get(token["content"] if isinstance(token, dict) else token or "")]
        for source in (checkpoint.settings("generation_config.json"), checkpoint.config):
            value = source.get(f"{role}_token_id")
            found += value if isinstance(value, list) else [value]
        return [number for number in dict.fromkeys(found) if number is not None and number in known]

    if not (stops := special("eos")):
        raise ModelError("It names no token that ends a reply. Set eos_token in tokenizer_config.json.")
    start = next(iter(special("bos")), None)
    merges = [pair.split(" ") if isinstance(pair, str) else pair for pair in tokenizer["model"]["merges"]]
    templates = [step["single"] for step in _steps(tokenizer.get("post_processor")) if "single" in step]
    opens_with_start = any("SpecialToken" in template[0] for template in templates)
    return Vocabulary(
        # Embeddings are often padded to a round number of rows.
        tokens=[known.get(number, f"[PAD{number}]") for number in range(size)],
        types=[types.get(number, gguf.TokenType.UNUSED) for number in range(size)],
        merges=[(left, right) for left, right in merges],
        pre_tokenizer=pre_tokenizer,
        adds_space=any(
            step["type"] == "Prepend"
            or (step["type"] == "Metaspace" and step.get("prepend_scheme") != "never")
            for step in steps
        ),
        adds_start=start is not None and (opens_with_start or bool(settings.get("add_bos_token"))),
        start=start,
        stops=stops,
        template=_template(checkpoint, settings),
    )


def _recognise(model: dict[str, Any], steps: list[dict[str, Any]]) -> str | None:
    described = tuple(map(_describe, steps))
    if model.get("type") == "BPE":
        if described in PRE_TOKENIZERS:
            return PRE_TOKENIZERS[described]
        if model.get("byte_fallback") and described and set(described) <= SENTENCEPIECE_STEPS:
            return None
    raise ModelError(
        f"Its tokenizer ({'; '.join((str(model.get('type')), *described))}) is not one that is converted: "
        "those of Llama 2, Llama 3, SmolLM and GPT-2 are. Add a GGUF file of this model instead."
    )


def _steps(stage: dict[str, Any] | None) -> list[dict[str, Any]]:
    if not stage:
        return []
    if stage["type"] != "Sequence":
        return [stage]
    inner = stage.get("pretokenizers") or stage.get("normalizers") or stage.get("processors") or []
    return [step for part in inner for step in _steps(part)]


def _describe(step: dict[str, Any]) -> str:
    match step:
        case {"type": "ByteLevel", "add_prefix_space": True}:
            return "ByteLevel with a leading space"
        case {"type": "ByteLevel"} if step.get("use_regex", True):
            return "ByteLevel with words"
        case {"type": "Digits", "individual_digits": True}:
            return "Digits one by one"
        case {"type": "Split", "pattern": {"Regex": pattern}}:
            return f"Split on {pattern}"
    return str(step["type"])


def _template(checkpoint: Checkpoint, settings: dict[str, Any]) -> str:
    if path := checkpoint.files.get("chat_template.jinja"):
        template = path.read_text(encoding="utf-8")
    else:
        template = (checkpoint.settings("chat_template.json") or settings).get("chat_template") or ""
    if isinstance(template, list):
        template = next((named["template"] for named in template if named["name"] == "default"), "")
    if not template.strip():
        raise ModelError(
            "It has no chat template, so it is probably a base model. Add an instruction-tuned one, "
            "or put the template that it was trained with in chat_template.jinja."
        )
    return template
