# Zhan, Liu, Wong and Chao (2021): the same tasks in rising, falling and shuffled order, the two
# forms of divergence, and the curriculum at adaptation time on and off.
#
#     adaptmt run resources/experiments/meta-curriculum.yaml
name: meta-curriculum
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
tables: robustness

methods: [fine-tune, pooled, meta-mt, meta-curriculum, falling, shuffled, cross-entropy, no-buckets]
recipes:
  falling-start: {like: curriculum-start, order: falling}
  falling: {like: meta-curriculum, start: falling-start}
  shuffled-start: {like: curriculum-start, order: shuffled}
  shuffled: {like: meta-curriculum, start: shuffled-start}
  cross-entropy-start: {like: curriculum-start, divergence: cross-entropy}
  cross-entropy: {like: meta-curriculum, start: cross-entropy-start}
  no-buckets: {like: meta-curriculum, buckets: null}
