import json
import shutil

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import fastdbe
from fastdbe import InputError
from fastdbe.encoder.transformer import Transformer


class Topics:
    """An encoder that counts the words of each topic, and remembers what it read."""

    def __init__(self):
        self.read = []

    def __call__(self, texts, starts, ends):
        self.read += zip(texts, starts, ends, strict=True)
        return [[text.count(f"t{topic}w") for topic in range(6)] for text in texts]


def test_a_function_finds_senses_and_changes_and_reads_no_use_twice(model):
    encoder = Topics()
    uses = model.senses("shifting", encoder=encoder).uses
    assert adjusted_rand_score(uses["about"], uses["sense"]) > 0.9
    assert {text[start:end] for text, start, end in encoder.read} == {"Shifting"}

    words = ["shifting", "plain", "dialect"]
    table = model.changes(words=words, encoder=encoder)
    assert list(table) == list(model.changes(words=words))
    assert table.loc[0, ["word", "onset"]].tolist() == ["shifting", "2002"]
    assert table["q_value"][0] < 0.001 and table["effect"][1:].max() < table["effect"][0] / 3
    assert table["gained"][0][0].startswith("t1")
    apart = model.differences("R", "L", words=words, encoder=encoder)
    assert apart["word"][0] == "dialect" and apart["q_value"][0] < 0.001
    assert apart["collocates_a"][0][0].startswith("t5")
    assert len(encoder.read) == len(set(encoder.read))


def test_an_encoder_reads_the_lemma(planted):
    frame = planted.assign(text=planted["text"].str.replace("Early", "Earlier"))[:900]
    model = fastdbe.train(frame, lemmas={"earlier": "early"}, dim=8, epochs=1, threads=1)
    encoder = Topics()
    uses = model.senses("early", encoder=encoder).uses
    assert {use.text[use.start : use.end] for use in uses.itertuples()} == {"Earlier"}
    assert {text[start:end] for text, start, end in encoder.read} == {"Early"}


def test_the_encoder_decides_and_not_the_model(model):
    def blind(texts, starts, ends):
        return np.ones((len(texts), 100)) + np.random.default_rng(0).random((len(texts), 100))

    assert len(model.senses("shifting", encoder=blind)) == 1
    assert model.changes(words="shifting", encoder=blind)["effect"][0] < 0.05


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        (3, "must be a Hugging Face name"),
        (lambda texts, *_: np.ones((2, 5)), "one row for each text"),
        (lambda texts, *_: np.full((len(texts), 5), np.nan), "not finite"),
        (lambda texts, *_: texts, "array of numbers"),
    ],
)
def test_a_bad_encoder_is_named(model, encoder, message):
    with pytest.raises(InputError, match=message):
        model.senses("early", encoder=encoder)


def test_an_encoder_needs_words(model):
    with pytest.raises(InputError, match="words="):
        model.changes(encoder=Topics())


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    """A BERT of four layers with random weights, and a file of code that it asks to have run."""
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    folder = tmp_path_factory.mktemp("bert")
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##s", *model.words]
    (folder / "vocab.txt").write_text("\n".join(pieces))
    (folder / "code.py").write_text("raise SystemExit('code from the folder ran')")
    shape = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 64}
    config = transformers.BertConfig(vocab_size=len(pieces), num_hidden_layers=4, **shape)
    config.auto_map = {"AutoModel": "code.Model"}
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    return folder


def test_a_transformer_gives_the_plain_models_middle_layers(folder):
    import torch
    from transformers import BertModel, BertTokenizerFast

    texts = ["t0w1 t0w2 Plains t3w3", "plain t5w5", " ".join(["t1w1"] * 40 + ["plain"])]
    ours = Transformer(str(folder))
    found = ours(texts, [10, 0, 200], [16, 5, 205]) * ours._spread + ours._centre
    plain, tokenizer = BertModel.from_pretrained(folder), BertTokenizerFast.from_pretrained(folder)
    read = [(texts[0], slice(3, 5)), (texts[1], slice(1, 2)), (texts[2][140:], slice(13, 14))]
    for row, (text, pieces) in zip(found, read, strict=True):
        with torch.no_grad():
            states = plain(**tokenizer(text, return_tensors="pt"), output_hidden_states=True)
        expected = (states.hidden_states[2] + states.hidden_states[3])[0, pieces].mean(axis=0)
        assert row == pytest.approx(expected.numpy(), abs=0.05)


def test_a_folder_serves_as_an_encoder(model, folder, tmp_path):
    assert len(model.senses("early", encoder=folder, k=2).table) == 2
    with pytest.raises(InputError, match="cannot load the encoder"):
        model.senses("early", encoder=tmp_path)
    deeper = shutil.copytree(folder, tmp_path / "deeper") / "config.json"
    deeper.write_text(json.dumps(json.loads(deeper.read_text()) | {"num_hidden_layers": 12}))
    with pytest.raises(InputError, match="no weights for"):
        model.senses("early", encoder=deeper.parent)
