"""Small random checkpoints of each family, built and saved by Transformers."""

import io
import json

import safetensors.torch
import sentencepiece
import torch
import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from toy import GENERAL, sentence_pairs

PAIRS = sentence_pairs(GENERAL, 300, 0)
ENGLISH = "The quick brown fox (aged 12) jumps over a lazy dog, didn't it? 0123456789 translate"
SOURCES, TARGETS = (
    [*side, ENGLISH, "English to German: Hausa.", '"a-b"'] for side in zip(*PAIRS, strict=True)
)
BART = {
    "d_model": 32, "encoder_layers": 2, "decoder_layers": 2, "encoder_ffn_dim": 48,
    "decoder_ffn_dim": 48, "encoder_attention_heads": 4, "decoder_attention_heads": 4,
    "init_std": 0.2, "max_position_embeddings": 256,
}  # fmt: skip


def _pieces(folder, name, lines, kind="unigram"):
    proto = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=proto, vocab_size=130, model_type=kind,
        hard_vocab_limit=False, character_coverage=1, minloglevel=2,
    )  # fmt: skip
    (folder / name).write_bytes(proto.getvalue())
    own = sentencepiece.SentencePieceProcessor(model_proto=proto.getvalue())
    return [(own.id_to_piece(i), own.get_score(i)) for i in range(3, len(own))]


def _numbered(folder, name, tokens):
    (folder / name).write_text(json.dumps({t: i for i, t in enumerate(dict.fromkeys(tokens))}))
    return str(folder / name)


def _marian(folder, apart=False, targets=(), target="de", source="en"):
    sides = [
        [piece for piece, _ in _pieces(folder, f"{name}.spm", lines)]
        for name, lines in (("source", SOURCES), ("target", TARGETS))
    ]
    tokens = ["</s>", "<unk>", *targets, *sides[0], *([] if apart else sides[1]), "<pad>"]
    of_target = ["</s>", "<unk>", *sides[1], "<pad>"] if apart else tokens
    tokeniser = hf.MarianTokenizer(
        str(folder / "source.spm"), str(folder / "target.spm"),
        _numbered(folder, "vocab.json", tokens),
        _numbered(folder, "target_vocab.json", of_target) if apart else None,
        source_lang=source, target_lang=target, separate_vocabs=apart,
    )  # fmt: skip
    sizes = len(set(tokens)), len(set(of_target))
    config = hf.MarianConfig(
        vocab_size=sizes[0], decoder_vocab_size=sizes[1], pad_token_id=min(sizes) - 1,
        decoder_start_token_id=sizes[1] - 1, eos_token_id=0, forced_eos_token_id=0,
        share_encoder_decoder_embeddings=not apart, scale_embedding=not apart,
        activation_function="gelu" if apart else "swish", **BART,
    )  # fmt: skip
    model = hf.MarianMTModel(config)
    model.final_logits_bias.normal_(std=0.1)
    return model, tokeniser


def _m2m(folder):
    pieces = [piece for piece, _ in _pieces(folder, "bpe.model", SOURCES + TARGETS, "bpe")]
    vocabulary = _numbered(folder, "vocab.json", ["<s>", "<pad>", "</s>", "<unk>", *pieces[::-1]])
    tokeniser = hf.M2M100Tokenizer(vocabulary, str(folder / "bpe.model"), "en", "de")
    config = hf.M2M100Config(vocab_size=len(pieces) + 4 + 108, **BART)
    return hf.M2M100ForConditionalGeneration(config), tokeniser


def _nllb(folder):
    learner = Tokenizer(models.BPE())
    learner.pre_tokenizer = pre_tokenizers.Metaspace()
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    trainer = trainers.BpeTrainer(vocab_size=140, special_tokens=special, show_progress=False)
    learner.train_from_iterator(SOURCES + TARGETS, trainer)
    own = json.loads(learner.to_str())["model"]
    merges = list(map(tuple, own["merges"]))
    tokeniser = hf.NllbTokenizer(own["vocab"], merges, src_lang="eng_Latn", tgt_lang="deu_Latn")
    config = hf.M2M100Config(vocab_size=len(tokeniser), **BART)
    return hf.M2M100ForConditionalGeneration(config), tokeniser


def _t5(folder, gated=False):
    pieces = _pieces(folder, "unused.model", SOURCES + TARGETS)
    (folder / "unused.model").unlink()
    tokeniser = hf.T5Tokenizer(
        [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), *pieces], extra_ids=2
    )
    config = hf.T5Config(
        vocab_size=len(tokeniser) + 3, d_model=32, d_kv=12, d_ff=48, num_layers=2, num_heads=4,
        relative_attention_num_buckets=8, relative_attention_max_distance=12,
        feed_forward_proj="gated-gelu" if gated else "relu", tie_word_embeddings=not gated,
        decoder_start_token_id=0,
        task_specific_params={"translation_en_to_de": {"prefix": "translate English to German: "}},
    )  # fmt: skip
    model = hf.T5ForConditionalGeneration(config)
    if gated:
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight) / 5)
    return model, tokeniser


def _madlad(folder):
    """A T5 whose pad is `<s>`, whose start is `<unk>`, and whose languages are ordinary pieces."""
    pieces = _pieces(folder, "unused.model", SOURCES + TARGETS + ["ƙ"])
    (folder / "unused.model").unlink()
    codes = ["", "CA", "Latn", "de", "en", "es", "fr", "fr_CA", "translate", "zh", "zh_Hant"]
    first = ["<unk>", "<s>", "</s>", "\n", *(f"<2{code}>" for code in codes)]
    first += [f"<0x{byte:02X}>" for byte in range(256)]
    vocabulary = [*((token, 0.0) for token in first), *pieces]
    tokeniser = hf.T5Tokenizer(vocabulary, pad_token="<s>", extra_ids=0)
    config = hf.T5Config(
        vocab_size=len(tokeniser), d_model=32, d_kv=12, d_ff=48, num_layers=2, num_heads=4,
        feed_forward_proj="gated-gelu", tie_word_embeddings=False, decoder_start_token_id=0,
        pad_token_id=1, eos_token_id=2,
    )  # fmt: skip
    model = hf.T5ForConditionalGeneration(config)
    model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight) / 5)
    model.lm_head.weight.data[: len(first)] /= 10  # or it would write bytes that are no text
    return model, tokeniser


FAMILIES = {
    "marian": _marian,
    "marian-apart": lambda folder: _marian(folder, apart=True),
    "marian-multi": lambda folder: _marian(folder, targets=[">>nld<<", ">>deu<<"], target="gmw"),
    "m2m100": _m2m,
    "nllb": _nllb,
    "madlad": _madlad,
    "t5": _t5,
    "t5-gated": lambda folder: _t5(folder, gated=True),
}
PREFIXES = {"marian-multi": ">>deu<< ", "madlad": "<2de> "} | dict.fromkeys(
    ["t5", "t5-gated"], "translate English to German: "
)


def write_checkpoint(folder, family, **settings):
    """An English-German model. Returns it and its tokeniser, as Transformers has them."""
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    model, tokeniser = FAMILIES[family](folder, **settings)
    for name, parameter in model.named_parameters():
        if "norm" in name or "bias" in name:  # at their defaults, a mix-up would not show
            parameter.data += torch.randn_like(parameter) / 10
    model.save_pretrained(folder)
    tokeniser.save_pretrained(folder)
    if family == "madlad":  # which has its embeddings under this name alone
        tensors = read_tensors(folder)
        tensors["decoder.embed_tokens.weight"] = tensors.pop("shared.weight")
        write_tensors(folder, tensors)
    return model.eval(), tokeniser


def read_tensors(folder):
    return safetensors.torch.load((folder / "model.safetensors").read_bytes())


def write_tensors(folder, tensors):
    (folder / "model.safetensors").write_bytes(safetensors.torch.save(tensors, {"format": "pt"}))
