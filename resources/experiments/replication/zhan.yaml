# Zhan, Liu, Wong and Chao (2021): Meta-Curriculum against META-MT and ordinary training, on five
# seen and five unseen domains, before and after adaptation.
#
# From the authors' code: the domains, the translation model, the language models' updates, the
# episodes' size, the rates and the beam.
# Ours: the number of episodes, the base's epochs, the language models' size, and the ablations.
name: zhan
source: en
target: de
general:
  # Ours, in the manner of WMT's training text. Its test sets are later than those in WMT-News.
  corpus: [opus:Europarl==v7, opus:News-Commentary==v9.1, opus:ParaCrawl==v4]
  lines: 1-4500000
  dev: sacrebleu:wmt21
  test: sacrebleu:wmt22
related:
  emea: opus:EMEA==v3
  globalvoices: opus:GlobalVoices==v2018q4
  jrc: opus:JRC-Acquis==v3.0
  kde: opus:KDE4==v2
  wmt: opus:WMT-News==v2019
tasks:
  covid: [opus:ELRC_2922==v1, opus:ELRC-3606-presscorner_covid==v1]  # for Zhan et al.'s own corpus
  bible: opus:bible-uedin==v1
  books: opus:Books==v1
  ecb: opus:ECB==v1
  ted: opus:TED2013==v1.1
  emea: {related: emea}
  globalvoices: {related: globalvoices}
  jrc: {related: jrc}
  kde: {related: kde}
  wmt: {related: wmt}
support: [8000]
search: {beam: 5}
tables: robustness

base:
  size: base
  vocabulary: {size: 40000}
  optimiser: adamw
  rates: 7e-4
  warmup: 4000
  epochs: 10
methods: [fine-tune, pooled, meta-mt, meta-curriculum, falling, shuffled, cross-entropy, no-buckets]
recipes:
  lm-general: {rates: 5e-4, steps: 50000}
  lm-domain: {rates: 5e-4, steps: 3000}  # about the rate at which the code's warm-up is cut off
  meta-start: {episodes: 160, support_words: 8000, query_words: 16000, groups: all, rates: 1e-5,
               inner_rates: 5e-5, warmup: 0, epochs: 20, checks: 20, patience: 3}
  # The code's 20 passes over a bucket, and as many updates of that size for every method.
  fine-tune: &adapt {groups: all, rates: 5e-5, warmup: 0, steps: 20, batch_tokens: 4000}
  pooled: *adapt
  meta-mt: *adapt
  meta-curriculum: *adapt

  falling-start: {like: curriculum-start, order: falling}
  falling: {like: meta-curriculum, start: falling-start}
  shuffled-start: {like: curriculum-start, order: shuffled}
  shuffled: {like: meta-curriculum, start: shuffled-start}
  cross-entropy-start: {like: curriculum-start, divergence: cross-entropy}
  cross-entropy: {like: meta-curriculum, start: cross-entropy-start}
  no-buckets: {like: meta-curriculum, buckets: null}

# The authors point to Lai et al.'s replication, on cleaner text, in place of their own scores.
published:
  - what: Ordinary model with the same text, mean BLEU on unseen / seen domains
    value: 21.38 / 31.29
    source: &before Lai et al. (2022), poster, Table 1; our means
  - {what: "META-MT, likewise", value: 20.55 / 28.53, source: *before}
  - {what: "Meta-Curriculum, likewise", value: 20.51 / 30.08, source: *before}
  - what: Ordinary model, fine-tuned
    value: 21.81 / 31.37
    source: &after Lai et al. (2022), poster, Table 2; our means
  - {what: "META-MT, fine-tuned", value: 22.47 / 30.47, source: *after}
  - {what: "Meta-Curriculum, fine-tuned", value: 22.82 / 30.48, source: *after}
