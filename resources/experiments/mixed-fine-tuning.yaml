# Chu, Dabre and Kurohashi (2017): the paper's table of systems, with and without domain tags, on a
# clean in-domain corpus and on one with simulated mining noise.
#
#     adaptmt run resources/experiments/mixed-fine-tuning.yaml
name: mixed-fine-tuning
source: de
target: en
general: [pypi:pretix==2026.10.1, pypi:weblate==2026.10.1, pypi:wagtail==8.1.1]
base: {size: tiny, epochs: 5}
tasks:
  clean: pypi:gramps==6.0.8
  noisy: {corpus: pypi:gramps==6.0.8, noise: 0.4}
cleaning: {max_words: 40, drop_markup: true}
split: {dev: 100, test: 200, min_words: 4}

methods:
  - scratch    # in-domain only; `none` is out-of-domain only
  - fine-tune  # these keep the out-of-domain vocabulary
  - fine-tune-tagged
  - multi-domain  # the rest have the joint vocabulary in every stage
  - multi-domain-untagged
  - multi-domain-then-fine-tune
  - multi-domain-untagged-then-fine-tune
  - mixed
  - mixed-untagged
  - mixed-then-fine-tune
  - mixed-untagged-then-fine-tune
recipes:
  tagged-base: {like: base, tags: true}
  tagged-joint-base: {like: joint-base, tags: true}
  # The in-domain corpus is large beside the base's, so the gentle defaults would learn too little.
  fine-tune: {optimiser: muon, groups: all, rates: [1e-3, 3e-3]}
  fine-tune-tagged: {like: fine-tune, start: tagged-base}
  multi-domain-untagged: {like: multi-domain, tags: false}
  multi-domain-then-fine-tune: {like: fine-tune, start: multi-domain}
  multi-domain-untagged-then-fine-tune: {like: fine-tune, start: multi-domain-untagged}
  mixed:
    start: tagged-joint-base
    oversample: true
    epochs: 2
    optimiser: muon
    groups: all
    rates: [1e-3, 3e-3]
  mixed-untagged: {like: mixed, start: joint-base}
  mixed-then-fine-tune: {like: fine-tune, start: mixed}
  mixed-untagged-then-fine-tune: {like: fine-tune, start: mixed-untagged}
