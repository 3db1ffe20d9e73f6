"""Every real chat template that llama.cpp carries, with thinking off and on."""

import datetime
import re

import pytest

from talkbooth.inference.engines.chat import TemplateOptions
from talkbooth.inference.engines.llama.template import Template
from talkbooth.inference.text.thoughts import without_thoughts
from tests.inference import llama_source

pytestmark = pytest.mark.models

CHAT = [
    {"role": role, "content": content}
    for role, content in (("system", "Be brief."), ("user", "One?"), ("assistant", "Yes."), ("user", "Two?"))
]
# These are for tools, speech or translation, and take no plain conversation.
NO_CHAT = re.compile(r"-tts|Hermes.*tool_use|r-plus-tool_use|firefunction|translategemma")


@pytest.fixture(scope="module")
def templates():
    sources = llama_source.templates()
    return {
        name: Template(text, bos="<s>", eos="</s>")
        for name, text in sources.items()
        if not NO_CHAT.search(name)
    }


def test_no_template_leaves_a_thought_open_unless_the_system_thinks(templates):
    assert len(templates) > 60
    for name, template in templates.items():
        text = template.render(CHAT, TemplateOptions())
        assert all(each["content"] in text for each in CHAT), name
        # The cleaner knows the markers by a list of its own.
        reply = without_thoughts(text.rpartition("Two?")[2] + "It is two.")
        assert template.open_thought(text) is None and reply.endswith("It is two."), name


@pytest.mark.parametrize(
    ("name", "off", "on"),
    [
        ("Qwen-Qwen3-0.6B", "assistant\n<think>\n\n</think>\n\n", "<|im_start|>assistant\n"),
        ("Qwen3.5-4B", "assistant\n<think>\n\n</think>\n\n", "assistant\n<think>\n"),
        ("GLM-4.7-Flash", "<|assistant|></think>", "<|assistant|><think>"),
        ("google-gemma-4-31B-it", "model\n<|channel>thought\n<channel|>", "<|turn>model\n"),
        ("ByteDance-Seed-OSS", "</seed:think>", "<seed:bos>assistant\n"),
        ("MiniMax-M3", "ai\n</mm:think>", "ai\n<mm:think>"),
        ("tencent-Hy3", "<think:opensource></think:opensource>", "<think:opensource>"),
        ("NVIDIA-Nemotron-Nano-v2", "Assistant\n<think></think>", "Assistant\n<think>\n"),
        ("Kimi-K3", "<|open|>response<|sep|>", "<|open|>think<|sep|>"),
        # These have no switch.
        ("openai-gpt-oss-120b", "<|start|>assistant<|channel|>final<|message|>", "<|start|>assistant"),
        ("deepseek-ai-DeepSeek-R1-Distill-Llama-8B", "<think>\n\n</think>\n\n", "<think>\n"),
        ("Kimi-K2-Thinking", "<|im_middle|><think></think>", "<|im_middle|>"),
        ("Apriel-1.6-15b-Thinker-fixed", "[BEGIN FINAL RESPONSE]\n", "my reasoning steps:\n"),
        ("Qwen-Qwen2.5-7B-Instruct", "<|im_start|>assistant\n", "<|im_start|>assistant\n"),
    ],
)
def test_each_familys_switch_is_set(templates, name, off, on):
    assert templates[name].render(CHAT, TemplateOptions(False)).endswith(off)
    assert templates[name].render(CHAT, TemplateOptions(True)).endswith(on)


def test_every_template_that_tells_the_date_tells_the_studys(templates):
    told = set()
    for name, template in templates.items():
        for chat in (CHAT, CHAT[1:]):
            text = template.render(chat, TemplateOptions(date=datetime.date(2001, 2, 3)))
            assert not re.search(rf"{datetime.date.today():%Y-%m-%d|%d %b %Y|%B %d, %Y}|26 Jul 2024", text), (
                name
            )
            told |= {name} if "2001" in text else set()
    assert {
        "meta-llama-Llama-3.1-8B-Instruct",
        "meta-llama-Llama-3.2-3B-Instruct",
        "openai-gpt-oss-120b",
    } < told
