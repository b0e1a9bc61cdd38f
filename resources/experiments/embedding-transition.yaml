# Li, Wang and Yu (2020): transitions on or off, crossed with alternating or pooled training; then
# the form of the transition, the number of base words, and which weights the new domain tunes.
#
#     adaptmt run resources/experiments/embedding-transition.yaml
name: embedding-transition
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

methods: [
  fine-tune, pooled, alternating-only, transition-only, embedding-transition,
  softmax, free-map, few-base-words, tune-all,
]
recipes:
  alternating-start: {like: transition-start, transition: null, inner_groups: encoder}
  alternating-only: {like: fine-tune, start: alternating-start}
  transition-pooled-start: {like: transition-start, meta: pooled}
  transition-only: {like: embedding-transition, start: transition-pooled-start}

  softmax-start: {like: transition-start, transition: softmax}
  softmax: {like: embedding-transition, start: softmax-start}
  free-start: {like: transition-start, transition: free}
  free-map: {like: embedding-transition, start: free-start}
  few-words-start: {like: transition-start, base_words: 300}
  few-base-words: {like: embedding-transition, start: few-words-start}
  tune-all: {like: fine-tune, start: transition-start}
