"""The ways to choose a subset by text and by sound, on scores from real models.

    python -m tests.benchmarks.subset_embeddings FOLDER

Eight cascades answer 96 model-written questions on six subjects. Two synthetic voices speak them, in four levels of
noise. It needs whisper-tiny, whisper-base, smollm2-135m, smollm2-360m, piper-ljspeech, piper-john and minilm.
"""

import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np

from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.sound_files import wav_bytes
from talkbooth.inference.store import Store
from talkbooth.ranking.subsets.validation import SubsetProblem, compare
from talkbooth.resources.progress import no_progress
from talkbooth.study.analysis.importers.scores.score_tables import read_scores
from talkbooth.study.analysis.subsets.features import embed_items
from talkbooth.study.session.rehearsal.clips import spoken_by
from tests.study.evaluation.benchmark_study import write_set
from tests.study.fakes import write_study

METHODS = ("factor", "anchors", "text", "acoustic", "combined", "balanced")
SIZES = (10, 20, 40)
FACTS = {
    "What is the capital of {}?": "France:Paris Japan:Tokyo Italy:Rome Egypt:Cairo Peru:Lima Kenya:Nairobi Norway:Oslo "
    "Canada:Ottawa Spain:Madrid Cuba:Havana Ghana:Accra Nepal:Kathmandu Poland:Warsaw Chile:Santiago Iran:Tehran "
    "Austria:Vienna",
    "What is the opposite of {}?": "hot:cold tall:short wet:dry early:late heavy:light rich:poor fast:slow full:empty "
    "loud:quiet|soft wide:narrow strong:weak open:closed|close young:old deep:shallow thick:thin happy:sad|unhappy",
    "What is a young {} called?": "dog:puppy cat:kitten cow:calf sheep:lamb horse:foal goat:kid duck:duckling bear:cub "
    "kangaroo:joey swan:cygnet frog:tadpole deer:fawn goose:gosling pig:piglet hen:chick owl:owlet",
    "What is the plural of {}?": "mouse:mice child:children foot:feet tooth:teeth man:men woman:women leaf:leaves "
    "knife:knives goose:geese wolf:wolves city:cities box:boxes cactus:cacti person:people loaf:loaves ox:oxen",
}


def questions():
    for question, facts in FACTS.items():
        for subject, answer in (each.split(":") for each in facts.split()):
            yield question.format(subject), answer
    for a, b in itertools.product((3, 7, 12, 25), (2, 4, 6, 9)):
        yield from ((f"What is {a} plus {b}?", a + b), (f"What is {a} times {b}?", a * b))


def write_items(folder):
    asked, random = list(questions()), np.random.default_rng(0)
    write_set(folder, "audio,text,answer\n" + "".join(f"{n}.wav,{q},{a}\n" for n, (q, a) in enumerate(asked)))
    order = random.permutation(len(asked))
    for voice, own in (("piper-ljspeech", order[::2]), ("piper-john", order[1::2])):
        for number, sound in zip(own, spoken_by(Store(), voice, [asked[n][0] for n in own]), strict=True):
            level = sound.samples.std() / 10 ** (random.choice([30, 15, 8, 3]) / 20)
            noisy = 0.5 * (sound.samples + random.normal(0, level, len(sound.samples)))
            (folder / f"{number}.wav").write_bytes(wav_bytes(Sound(noisy.astype(np.float32), sound.rate)))


if __name__ == "__main__":
    study = Path(sys.argv[1])
    if not study.exists():
        write_items(study / "quiz")
    prompts = ("Answer in one word.", "Answer in one short sentence.")
    choices = itertools.product(("whisper-tiny", "whisper-base"), ("smollm2-135m", "smollm2-360m"), prompts)
    write_study(
        study,
        systems=[
            {"name": f"System {n}", "whisper": whisper, "model": model, "prompt": prompt, "temperature": 0}
            for n, (whisper, model, prompt) in enumerate(choices)
        ],
        questions={"whisper": "whisper-base"},
        responses={"mode": "text", "voice": None, "max_words": 10},
        benchmarks=[{"items": "quiz", "task": "question_answering"}],
    )
    subprocess.run([sys.executable, "-m", "talkbooth.desktop", "benchmark", "run", study], check=True)
    scores = read_scores([study])
    embeddings, _ = embed_items(scores, [study / "quiz"], METHODS, "combined", "minilm", no_progress)
    problems = (
        SubsetProblem(scores.values, scores.full(), scores.task_of, embeddings, seed) for seed in range(10)
    )
    rs = np.array([[x.r or 0 for x in compare(each, METHODS, SIZES, 1, no_progress)] for each in problems])
    for method, own in zip(METHODS, rs.reshape(len(rs), len(METHODS), -1).transpose(1, 2, 0), strict=True):
        print(
            f"| {method} |",
            " | ".join(f"{x.mean():.2f} ± {x.std(ddof=1) / len(x) ** 0.5:.2f}" for x in own),
            "|",
        )
