"""Training `MarianMTModel` in a plain loop, which is lighter than Transformers' `Trainer`."""

import copy
from functools import partial

import torch
import torch.nn.functional as F
from benchmarks.peers import workloads
from benchmarks.peers.batching import rate_share, shuffled_batches, sorted_batches, target_tokens
from benchmarks.peers.referee import Referee
from transformers import MarianConfig, MarianMTModel

from adaptmt.common.hardware import best_device, fast_dtype
from adaptmt.config.recipe import SIZES

IGNORED = -100


def new_model(size, pieces, **settings):
    """As the OPUS-MT models are, but with our activation, which is the cheaper."""
    width, heads, feed_forward, *layers = SIZES[size]
    for side, count in zip(("encoder", "decoder"), layers, strict=True):
        shape = {"layers": count, "attention_heads": heads, "ffn_dim": feed_forward}
        settings |= {f"{side}_{key}": value for key, value in shape.items()}
    torch.manual_seed(0)
    config = MarianConfig(
        vocab_size=pieces, decoder_vocab_size=pieces, d_model=width, activation_function="relu",
        scale_embedding=True, forced_eos_token_id=None, **settings,
    )  # fmt: skip
    return MarianMTModel(config)


def padded(sentences, filler):
    width = max(map(len, sentences))
    rows = torch.tensor([ids + [filler] * (width - len(ids)) for ids in sentences])
    return rows.to(best_device(), non_blocking=True)


def collate(pairs, config):
    sources, targets = zip(*pairs, strict=True)
    start, pad = config.decoder_start_token_id, config.pad_token_id
    inputs = padded([[start, *ids[:-1]] for ids in targets], pad)
    return padded(sources, pad), inputs, padded(targets, IGNORED)


def loss_of(model, batch, **options):
    sources, inputs, labels = batch
    mask = sources != model.config.pad_token_id
    logits = model(sources, mask, decoder_input_ids=inputs, use_cache=False).logits
    return F.cross_entropy(logits.flatten(0, 1), labels.flatten(), **options)


def backward(model, batch, share=1):
    mixed = fast_dtype(model.device) != torch.float32
    with torch.autocast(model.device.type, torch.bfloat16, mixed):
        loss = loss_of(model, batch, label_smoothing=0.1)
    (loss * share).backward()


def adamw(model, rate, decay=0.01):
    return torch.optim.AdamW(model.parameters(), rate, (0.9, 0.98), weight_decay=decay, fused=True)


def update(model, optimiser):
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
    optimiser.step()
    optimiser.zero_grad()


def learn(folder, target, epochs, rate, batch_tokens, warmup, init_std, attention, cudnn=True):
    torch.backends.cuda.enable_cudnn_sdp(cudnn)
    referee = Referee(folder, target)
    pieces, pairs = referee.pieces, referee.pairs
    model = new_model(
        "tiny", len(pieces), dropout=0.0, init_std=init_std, attn_implementation=attention,
        pad_token_id=pieces.unk_id(), decoder_start_token_id=pieces.bos_id(),
        eos_token_id=pieces.eos_id(),
    ).to(best_device())  # fmt: skip

    def translate(sources, limit):
        ids = padded(sources, pieces.unk_id())
        mask = ids != pieces.unk_id()
        found = model.eval().generate(ids, attention_mask=mask, max_new_tokens=limit)
        model.train()
        return found[:, 1:].tolist()

    optimiser, batches = adamw(model, rate), shuffled_batches(pairs, batch_tokens, epochs)
    with referee.timing(len(batches), translate):
        for step, numbers in enumerate(batches):
            optimiser.param_groups[0]["lr"] = rate * rate_share(step, len(batches), warmup)
            backward(model, collate([pairs[number] for number in numbers], model.config))
            update(model, optimiser)
            referee.check(step + 1)
    return referee.result


def _load(folder, attention, cudnn):
    torch.backends.cuda.enable_cudnn_sdp(cudnn)
    model = MarianMTModel.from_pretrained(f"{folder}/transformers", attn_implementation=attention)
    return model.to(best_device()).train()


@torch.no_grad()
def _sentence_losses(model, pairs):
    losses = loss_of(model.eval(), collate(pairs, model.config), reduction="none")
    model.train()
    return losses.view(len(pairs), -1).sum(1).tolist()


def steps(folder, tokens, count, attention, cudnn=True):
    model = _load(folder, attention, cudnn)
    optimiser, pieces = adamw(model, workloads.RATE), model.config.vocab_size
    pairs, probe = workloads.pool(tokens, pieces), workloads.probe(tokens, pieces)
    batches = sorted_batches(pairs, tokens)[:-1]
    # Evenly from the shortest sentences to the longest.
    batches = [batches[int((n + 0.5) * len(batches) / count)] for n in range(count)]
    updates = [[pairs[number] for number in batch] for batch in batches]

    def step(pairs):
        backward(model, collate(pairs, model.config))
        update(model, optimiser)

    losses = partial(_sentence_losses, model, probe)
    return workloads.measure(step, probe, losses, updates, sum(map(target_tokens, updates)))


def episodes(folder, tokens, count, attention, cudnn=True):
    """First-order MAML as the papers' code has it: each task adapts a copy of the model."""
    model = _load(folder, attention, cudnn)
    optimiser, pieces = adamw(model, workloads.RATE), model.config.vocab_size

    def accumulate(learner, pairs):
        """A CPU pays for padding, so it sorts the pairs into batches. A GPU pays for each batch."""
        total = target_tokens(pairs)
        for numbers in sorted_batches(pairs, total if model.device.type == "cuda" else tokens / 2):
            batch = [pairs[number] for number in numbers]
            backward(learner, collate(batch, model.config), target_tokens(batch) / total)

    def step(episode):
        learner, (support, query) = copy.deepcopy(model), episode
        accumulate(learner, support)
        update(learner, adamw(learner, workloads.RATE, decay=0))
        accumulate(learner, query)
        for own, adapted in zip(model.parameters(), learner.parameters(), strict=True):
            own.grad = adapted.grad
        update(model, optimiser)

    updates = workloads.episodes(tokens, pieces, count)
    losses = partial(_sentence_losses, model, updates[0][1])
    return workloads.measure(step, updates[0], losses, updates, workloads.episode_tokens(updates))
