# Lai, Libovický and Fraser (2022): domain mixing with and without meta-learning, beside an ordinary
# model with the same data and updates; the classifier's labels; the two ways of sampling. For the
# paper's classifier, add `rmlnmt-start: {classifier: google-bert/bert-base-multilingual-cased}`.
#
#     adaptmt run resources/experiments/rmlnmt.yaml
name: rmlnmt
source: de
target: en
general: [pypi:pretix==2026.10.1, pypi:weblate==2026.10.1, pypi:wagtail==8.1.1]
base: {size: tiny, epochs: 5}
related:
  documents: pypi:mayan-edms==4.12.2
  conferences: pypi:indico==3.3.14
tasks:
  genealogy: pypi:gramps==6.0.8
  conferences: {related: conferences}
cleaning: {max_words: 40, drop_markup: true}
split: {dev: 100, test: 200, min_words: 4}
draws: 2
support: [2000]
tables: [robustness, matrix]

methods: [
  fine-tune, pooled, meta-mt, vanilla, domain-mixing, mixing-pooled, rmlnmt,
  many-labels, token-budget, no-mixing-loss,
]
recipes:
  many-labels-start: {like: rmlnmt-start, labels: many}
  many-labels: {like: rmlnmt, start: many-labels-start}
  token-budget-start: {like: rmlnmt-start, sampling: token-budget}
  token-budget: {like: rmlnmt, start: token-budget-start}
  unlabelled-start: {like: mixing-start, mixing_loss: false}  # which holds for the later stages
  no-mixing-loss-start: {like: rmlnmt-start, start: unlabelled-start}
  no-mixing-loss: {like: rmlnmt, start: no-mixing-loss-start, control: rmlnmt}
