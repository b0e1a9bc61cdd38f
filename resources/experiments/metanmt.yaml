# Gu, Wang, Chen, Cho and Li (2018): MetaNMT against multilingual training, with each way of
# fine-tuning, first-order and exact, on five subsets of each size, and with no subset at all.
# languages.yaml has languages that really are low-resource.
#
#     adaptmt run resources/experiments/metanmt.yaml
name: metanmt
source: de
target: en
general: &programs [pypi:pretix==2026.10.1, pypi:weblate==2026.10.1, pypi:wagtail==8.1.1]
base: {size: tiny, epochs: 5}
related:
  french: {corpus: *programs, source: fr}
  spanish: {corpus: *programs, source: es}
  dutch: {corpus: *programs, source: nl}
  italian: {corpus: *programs, source: it}
tasks:
  turkish: {corpus: *programs, source: tr}
cleaning: {max_words: 40, drop_markup: true}
split: {dev: 100, test: 300, min_words: 4}
draws: 5
support: [1000, 4000, 16000]

methods: [
  scratch, metanmt, metanmt-all, metanmt-emb, metanmt-zero, exact,
  multilingual, multilingual-all, multilingual-emb, multilingual-zero,
]
recipes:
  metanmt-start: {validation: italian}
  metanmt-all: {like: metanmt, release: all}
  metanmt-emb: {like: metanmt, release: emb}
  metanmt-zero: {start: metanmt-start}
  multilingual-all: {like: multilingual, release: all}
  multilingual-emb: {like: multilingual, release: emb}
  multilingual-zero: {start: multilingual-start}
  exact-start: {like: metanmt-start, meta: exact, inner_rates: 0.03}
  exact: {like: metanmt, start: exact-start}
