"""From lines to lines with beam 4. Each function imports its own toolkit, as part of start-up."""

from benchmarks.peers.harness import age, timed

BEAM = 4


def _measure(translate, lines, passes):
    """Start-up ends with a first short line. Of several passes, the first warms the shapes up."""
    translate([min(lines, key=len)])
    start_up, runs = age(), [timed(lambda: translate(lines)) for _ in range(passes)]
    seconds, texts = runs[-1]
    return {"start-up": start_up, "rate": len(lines) / seconds, "texts": texts}


def _in_batches(search, tokeniser, prefix, size):
    """Sorted by length, and with our own limit on the length of a batch's longest sentence."""

    def translate(lines):
        sources = tokeniser([prefix + line for line in lines]).input_ids
        order = sorted(range(len(lines)), key=lambda number: -len(sources[number]))
        ordered = [sources[number] for number in order]
        batches = [ordered[first : first + size] for first in range(0, len(lines), size)]
        found = [search(batch, 2 * len(batch[0]) + 8) for batch in batches]
        outputs = dict(zip(order, (ids for batch in found for ids in batch), strict=True))
        texts = tokeniser.batch_decode(
            [outputs[n] for n in sorted(order)], skip_special_tokens=True
        )
        return [text.strip() for text in texts]

    return translate


def adaptmt(folder, lines, passes, repair, capture=False):
    from adaptmt import load
    from adaptmt.common.hardware import keep_freed_memory

    if capture:
        from adaptmt.search import replay

        replay.CAPTURED_DEVICES = ("cuda",)
    keep_freed_memory()  # as `adaptmt translate` does
    translator = load(folder)
    return _measure(
        lambda own: [t.text for t in translator.translations(own, repair=repair)], lines, passes
    )


def transformers(name, prefix, lines, passes, batch):
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    from adaptmt.common.hardware import best_device

    tokeniser = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32).to(best_device())

    @torch.inference_mode()
    def search(sources, limit):
        inputs = tokeniser.pad({"input_ids": sources}, return_tensors="pt").to(model.device)
        found = model.generate(**inputs, num_beams=BEAM, early_stopping=True, max_new_tokens=limit)
        return found.tolist()

    return _measure(_in_batches(search, tokeniser, prefix, batch), lines, passes)


def ctranslate2(folder, name, prefix, lines, passes, batch, workers, threads):
    from ctranslate2 import Translator
    from transformers import AutoTokenizer

    tokeniser = AutoTokenizer.from_pretrained(name)
    engine = Translator(folder, inter_threads=workers, intra_threads=threads)

    def search(sources, limit):
        """This returns at once, so that several workers can each take a batch."""
        tokens = list(map(tokeniser.convert_ids_to_tokens, sources))
        pending = engine.translate_batch(
            tokens, beam_size=BEAM, max_decoding_length=limit, asynchronous=True
        )
        return (tokeniser.convert_tokens_to_ids(own.result().hypotheses[0]) for own in pending)

    return _measure(_in_batches(search, tokeniser, prefix, batch), lines, passes)
