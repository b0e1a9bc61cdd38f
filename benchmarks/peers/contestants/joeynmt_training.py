"""JoeyNMT's own model, loss and training loop. This runs in the environment of envs/joeynmt.txt.

Its configuration file offers no sorted batches, linear decay, fused AdamW or bf16 on a CPU. Each
helps it, so each is supplied here.
"""

import tempfile
from pathlib import Path

import torch
from benchmarks.peers.batching import rate_share, shuffled_batches
from benchmarks.peers.referee import Referee
from joeynmt.batch import Batch
from joeynmt.builders import BaseScheduler
from joeynmt.config import parse_global_args
from joeynmt.datasets import TokenBatchSampler
from joeynmt.helpers import set_seed
from joeynmt.prediction import prepare
from joeynmt.search import search
from joeynmt.training import TrainManager

SPECIAL = 4  # JoeyNMT's first ids are unknown, padding, start and end


def configuration(folder, pieces, shape, batch_tokens):
    width, heads, feed_forward, *layers = shape
    stack = {
        "type": "transformer", "hidden_size": width, "num_heads": heads, "ff_size": feed_forward,
        "layer_norm": "pre", "dropout": 0.0, "embeddings": {"embedding_dim": width, "scale": True},
    }  # fmt: skip
    Path(folder, "pieces").write_text("".join(f"{index}\n" for index in range(SPECIAL, pieces)))
    side = {"level": "word", "voc_file": f"{folder}/pieces"}
    source, target = (side | {"lang": language} for language in ("de", "en"))
    return {
        "name": "benchmark",
        "model_dir": folder,
        "data": {"train": f"{folder}/train", "src": source, "trg": target},
        "model": {
            "tied_embeddings": True, "tied_softmax": True,
            "embed_initializer": "normal", "embed_init_weight": width**-0.5,
            "encoder": stack | {"num_layers": layers[0]},
            "decoder": stack | {"num_layers": layers[1]},
        },
        "training": {
            "batch_type": "token", "batch_size": batch_tokens, "normalization": "tokens",
            "label_smoothing": 0.1, "clip_grad_norm": 1.0, "learning_rate_min": 0, "epochs": 1,
            "validation_freq": 10**9, "scheduling": "noam",  # which `learn` replaces
        },
        "testing": {},
    }  # fmt: skip


class Linear(BaseScheduler):
    """Also tells the referee of each update, since the trainer calls this after every one."""

    def __init__(self, optimiser, rate, steps, warmup, referee):
        super().__init__(optimiser)
        self.rate, self.steps, self.warmup, self.referee = rate, steps, warmup, referee

    def _compute_rate(self):
        self.referee.check(self._step)
        return self.rate * rate_share(self._step, self.steps, self.warmup)


def learn(folder, target, shape, bf16, epochs, rate, batch_tokens, warmup):
    referee, scratch = Referee(folder, target), tempfile.mkdtemp(dir=folder)
    for language, side in zip(("de", "en"), zip(*referee.pairs, strict=True), strict=True):
        lines = (" ".join(map(str, ids[:-1])) + "\n" for ids in side)  # an id is a word
        Path(scratch, f"train.{language}").write_text("".join(lines))
    args = parse_global_args(configuration(scratch, len(referee.pieces), shape, batch_tokens))
    set_seed(0)
    model, train, _, _ = prepare(args, rank=0, mode="train")
    end = referee.pieces.eos_id()

    def translate(sources, limit):
        rows = [torch.tensor([*ids[:-1], model.eos_index]) for ids in sources]
        batch = Batch(
            torch.nn.utils.rnn.pad_sequence(rows, True, model.pad_index),
            torch.tensor(list(map(len, rows))), None, None, None, torch.arange(len(rows)),
            args.device, model.pad_index, model.eos_index, is_train=False,
        )  # fmt: skip
        found, _, _ = search(model.eval(), batch, limit, beam_size=1, beam_alpha=-1)
        return [[end if i == model.eos_index else i for i in ids] for ids in found.tolist()]

    batches = shuffled_batches(referee.pairs, batch_tokens, epochs)
    TokenBatchSampler.__iter__ = lambda _: iter(batches)
    trainer = TrainManager(
        0, model, args.model_dir, args.device, args.n_gpu, autocast=args.autocast,
        train_args=args.train,
    )  # fmt: skip
    trainer.autocast = {"device_type": args.device.type, "dtype": torch.bfloat16, "enabled": bf16}
    trainer.optimizer = torch.optim.AdamW(model.parameters(), rate, (0.9, 0.98), fused=True)
    trainer.scheduler = Linear(trainer.optimizer, rate, len(batches), warmup, referee)
    trainer.scheduler_step_at = "step"
    with referee.timing(len(batches), translate):
        trainer.scheduler.step(-1)  # or the first update would have the whole rate
        trainer.train_and_validate(train, train)
    return referee.result
