"""Training speed on one core or a GPU, with and without the two-level softmax and bfloat16."""

import time

import numpy as np

from benchmarks.lm_common import arguments, tweets
from fastdbe.lm.coding import Coding
from fastdbe.lm.devices import using_threads
from fastdbe.lm.network import build_network
from fastdbe.lm.segments import Segments
from fastdbe.lm.settings import ARCHITECTURES, Settings
from fastdbe.lm.softmax import Softmax
from fastdbe.lm.training import Trainer
from fastdbe.support.progress import Progress

BATCH = {"cpu": 1024, "cuda": 8192}
# (name, two levels, bfloat16)
FORMS = [("flat softmax", False, False), ("two levels", True, False), ("and bfloat16", True, True)]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--hidden", type=int, default=Settings.hidden)
    parser.add_argument("--words", type=int, default=20_000)
    parser.add_argument("--documents", type=int, default=300)
    args = parser.parse_args()
    corpus = tweets(args.corpus).with_vocabulary(max_words=args.words)
    sample = corpus.take(np.random.default_rng(args.seed).choice(len(corpus), args.documents))

    for architecture in ARCHITECTURES:
        settings = Settings(architecture=architecture, hidden=args.hidden)
        coding = Coding.of(sample, settings)
        segments = Segments(coding.encode(sample), settings.length)
        for name, two_levels, bfloat16 in FORMS:
            network = build_network(settings, coding)
            if not two_levels:
                tokens = network.embedding.num_embeddings
                network.softmax = Softmax(args.hidden, tokens, head=tokens)
            trainer = Trainer(
                network.to(args.device), settings, batch=BATCH[args.device], bfloat16=bfloat16
            )
            seconds = []
            with using_threads(1):
                for _ in range(2):  # the first pass compiles kernels
                    began = time.perf_counter()
                    trainer.run_epoch(segments, Progress(name, None, show=False))
                    seconds.append(time.perf_counter() - began)
            print(f"{architecture}, {name}: {segments.positions / min(seconds):,.0f} positions/s")


if __name__ == "__main__":
    main()
