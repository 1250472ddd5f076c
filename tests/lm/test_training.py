import subprocess
import sys

import numpy as np
import pytest

import fastdbe
from fastdbe import Corpus, InputError

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(("architecture", "layer"), [("lstm", 0), ("transformer", 3)])
def test_a_dialect_gives_gain_and_shuffled_labels_none(fit, dialects, unseen, architecture, layer):
    def shuffled(corpus):
        labels = np.random.default_rng(0).permutation(corpus.column("group"))
        return corpus.replace(columns={"group": labels})

    options = {"architecture": architecture, "layer": layer, "batch": 512, "epochs": 3}
    plain = fit(dialects, **options)
    true = fit(dialects, community="group", **options)
    false = fit(shuffled(dialects), community="group", **options)
    # The dialect word is worth 0.8 log 4 nats in about nine positions: a gain of 1.14.
    assert 1.08 < fastdbe.lm.information_gain(plain, true, unseen) < 1.2
    assert fastdbe.lm.information_gain(plain, false, shuffled(unseen)) == pytest.approx(1, abs=0.02)


def test_training_stops_early_and_keeps_its_best_epoch(fit, tiny, make_records):
    held_out = Corpus.build(make_records(40, seed=5), min_count=1)
    model = fit(tiny, validation=held_out, epochs=200, hidden=32, learning_rate=0.05, dropout=0)
    assert len(model.history) == model.best_epoch + 2 < 200
    assert model.perplexity(held_out) == pytest.approx(model.history["perplexity"].min())


def test_the_seed_decides_the_model_and_pytorchs_state_is_left_alone(fit, tiny):
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    first, again, other = (
        fit(tiny, community="group", seed=seed, threads=1).perplexity(tiny) for seed in (1, 1, 2)
    )
    assert first == again != other
    assert torch.equal(state, torch.get_rng_state())
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize("architecture", ["lstm", "transformer"])
def test_bfloat16_trains_nearly_the_same_model(fit, tiny, architecture):
    from fastdbe.lm.devices import has_fast_bfloat16

    if not has_fast_bfloat16(torch.device("cpu")):
        pytest.skip("this processor has no bfloat16")
    options = {"architecture": architecture, "community": "group", "interaction": "low-rank"}
    exact, mixed = (fit(tiny, bfloat16=on, **options).perplexity(tiny) for on in (False, True))
    assert mixed != exact
    assert mixed == pytest.approx(exact, rel=0.01)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.filterwarnings("error:RNN module weights")
@pytest.mark.parametrize("bfloat16", [None, True])
@pytest.mark.parametrize("architecture", ["lstm", "transformer"])
def test_a_model_from_a_gpu_scores_alike_on_a_cpu(fit, tiny, tmp_path, architecture, bfloat16):
    model = fit(
        tiny, community="group", architecture=architecture, device="cuda", bfloat16=bfloat16
    )
    model.save(tmp_path / "model")
    on_cpu = fastdbe.lm.load(tmp_path / "model", device="cpu")
    assert on_cpu.perplexity(tiny) == pytest.approx(model.perplexity(tiny), rel=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"architecture": "gru"}, "architecture"),
        ({"layer": 4}, "layer"),
        ({"hidden": 0}, "hidden"),
        ({"epochs": 0}, "epochs"),
        ({"threads": 0}, "threads"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"learning_rate": 1e6}, "diverged: lower learning_rate"),
        ({"by_period": True}, "needs community="),
        ({"community": "nope"}, "group"),
        ({"community": ["group"]}, "one column"),
        ({"device": "abacus"}, "device"),
        ({"device": "cuda:99"}, "device"),
        ({"validation": "test.csv"}, "Corpus.build"),
    ],
)
def test_bad_options_are_named(fit, tiny, options, message):
    with pytest.raises(InputError, match=message):
        fit(tiny, **options)


def test_a_model_too_large_for_memory_is_refused_at_once(fit, tiny, monkeypatch):
    monkeypatch.setattr("fastdbe.lm.training.memory_limit", lambda: 8e9)
    with pytest.raises(InputError, match=r"GB .* lower hidden"):
        fit(tiny, hidden=4096, device="cpu")


def test_one_document_trains_only_with_validation(fit, tiny):
    with pytest.raises(InputError, match="validation="):
        fit(tiny.take([0]))
    assert fit(tiny.take([0]), validation=tiny).perplexity(tiny) > 1


def test_without_pytorch_the_error_says_what_to_install():
    code = (
        "import sys; sys.modules['torch'] = None\n"
        "import fastdbe.lm, fastdbe.cli.lm\n"
        "try: fastdbe.lm.train\n"
        "except ImportError as error: print(isinstance(error, fastdbe.InputError), error)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.startswith("True")
    assert 'pip install "fastdbe[lm]"' in done.stdout
