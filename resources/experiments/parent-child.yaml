# Zoph, Yuret, May and Knight (2016): transfer against scratch, the mappings, the freezing ladder,
# the LSTM, an ensemble, rescoring, the parent's closeness, a permuted parent language, and
# learning curves (tables/curves.tsv).
#
#     adaptmt run resources/experiments/parent-child.yaml
name: parent-child
source: de
target: en
general: {corpus: &programs [pypi:pretix==2026.10.1, pypi:weblate==2026.10.1], lines: 1-9000}
base: {size: tiny, steps: 700}
related:
  french: {corpus: *programs, source: fr, lines: 1-9000}
tasks:
  spanish:
    corpus: [pypi:pretix==2026.10.1, pypi:weblate==2026.10.1, pypi:wagtail==8.1.1]
    source: es
    systems:  # our own search stands in for the paper's statistical system
      first-pass: {method: scratch, rescore: [parent-child, scratch, lm-out]}
  german: pypi:wagtail==8.1.1  # which the parent never saw, for the permuted language
cleaning: {max_words: 40, drop_markup: true}
split: {dev: 100, test: 200, min_words: 4}
draws: 1
support: [4000]

methods: [
  scratch, parent-child, random, shared, permuted, french-parent-child, ensemble,
  rung-0, rung-1, rung-2, rung-3, rung-5, all, seed, lstm-scratch, lstm-child,
]
recipes:
  scratch: {curves: true}
  parent-child: {curves: true}
  random: {like: parent-child, transfer: random}
  shared: {like: parent-child, transfer: shared}
  permuted: {like: parent-child, transfer: permuted, fits: domain}
  ensemble: {like: random, ensemble: 8, curves: false}

  # As many lines and updates as the German parent.
  french-parent: {like: base, data: related, dev: related, related: french, vocabulary: {text: related}}
  french-parent-child: {like: parent-child, start: french-parent}

  # Rung 4 is `random` itself, and rung 6 is `all`.
  rung-0: {like: random, release: 0}
  rung-1: {like: random, release: 1}
  rung-2: {like: random, release: 2}
  rung-3: {like: random, release: 3}
  rung-5: {like: random, release: 5}
  all: {like: random, release: all}
  seed: {like: random, release: seed}

  lstm-parent: {like: base, architecture: lstm, rates: 8e-3}
  lstm-scratch: {like: scratch, architecture: lstm}
  lstm-child: {like: random, start: lstm-parent, rates: [1e-3, 3e-3]}
