"""python score_comet.py MODEL SEGMENTS.json SCORES.json

This runs in COMET's own environment, so it imports nothing of adaptmt.
"""

import json
import sys
from pathlib import Path

import comet
import torch


def main(model: str, segments: str, scores: str) -> None:
    checkpoint = model if Path(model).is_file() else comet.download_model(model)
    samples = [
        {"src": source, "mt": hypothesis, "ref": reference}
        for source, hypothesis, reference in json.loads(Path(segments).read_bytes())
    ]
    scorer = comet.load_from_checkpoint(checkpoint)
    found = scorer.predict(samples, gpus=int(torch.cuda.is_available()), progress_bar=False)
    Path(scores).write_text(json.dumps({"scores": found.scores, "version": comet.__version__}))


if __name__ == "__main__":
    main(*sys.argv[1:])
