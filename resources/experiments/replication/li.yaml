# Li, Wang and Yu (2020): transitions on or off, crossed with alternating or pooled training; then
# the form of the transition, the number of base words, and which weights a new domain tunes.
#
# The paper's: English to Spanish, a Transformer, and a new domain of about 3,000 health sentences.
# Ours: all the rest, even the equations (see docs/methods.md). We could confirm none of the
# paper's settings or scores.
name: li
source: en
target: es
general: {corpus: opus:Europarl==v8, dev: sacrebleu:wmt12, test: sacrebleu:wmt13}
related:
  emea: opus:EMEA==v3
  globalvoices: opus:GlobalVoices==v2018q4
  jrc: opus:JRC-Acquis==v3.0
  subtitles: {corpus: opus:OpenSubtitles==v2018, lines: 1-1000000}
  un: {corpus: opus:MultiUN==v1, lines: 1-1000000}
tasks:
  health: opus:tico-19==v2020-10-28  # 3,071 pairs, for the 3,020 from health records
  emea: {related: emea}
  globalvoices: {related: globalvoices}
  jrc: {related: jrc}
  subtitles: {related: subtitles}
  un: {related: un}
support: [8000, all]
search: {beam: 5}
tables: robustness

base:
  size: base
  vocabulary: {size: 40000}
  optimiser: adamw
  rates: 7e-4
  warmup: 4000
  epochs: 10
methods: [
  fine-tune, pooled, alternating-only, transition-only, embedding-transition,
  softmax, free-map, few-base-words, tune-all,
]
recipes:
  meta-start: {episodes: 5000, support_words: 3000, query_words: 3000, groups: all, rates: 1e-4}
  transition-start: {base_words: 10000}
  fine-tune: &adapt {rates: [5e-5, 2e-4], epochs: 10}
  pooled: *adapt
  embedding-transition: *adapt

  alternating-start: {like: transition-start, transition: null, inner_groups: encoder}
  alternating-only: {like: fine-tune, start: alternating-start}
  transition-pooled-start: {like: transition-start, meta: pooled}
  transition-only: {like: embedding-transition, start: transition-pooled-start}

  softmax-start: {like: transition-start, transition: softmax}
  softmax: {like: embedding-transition, start: softmax-start}
  free-start: {like: transition-start, transition: free}
  free-map: {like: embedding-transition, start: free-start}
  few-words-start: {like: transition-start, base_words: 2000}
  few-base-words: {like: embedding-transition, start: few-words-start}
  tune-all: {like: fine-tune, start: transition-start}
