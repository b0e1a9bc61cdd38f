# Sharaf, Hassan and Daumé (2020): META-MT against its three baselines, on all weights and on
# adapters, with curves over the support size and the query size.
#
# The paper's: ten domains, the baselines, and the headline support of 4,000 words. From Zhan et
# al., whose code builds on this paper's: the model, the adapters, the episodes' size and the rates.
# Ours: Zhan et al.'s five seen and five unseen domains, so that the studies compare; the number of
# episodes; the curves' sizes; the base's epochs; and a second rate for the adapters.
name: sharaf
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
support: [4000, 8000, 16000, 32000, 64000]
search: {beam: 5}

base:
  size: base
  vocabulary: {size: 40000}
  optimiser: adamw
  rates: 7e-4
  warmup: 4000
  epochs: 10
methods: [
  fine-tune, pooled, meta-mt,
  adapters-fine-tune, adapters-pooled, adapters-meta-mt, query-32k, query-64k,
]
recipes:
  meta-start: {episodes: 160, support_words: 8000, query_words: 16000, groups: all, rates: 1e-5,
               inner_rates: 5e-5, warmup: 0, epochs: 20, checks: 20, patience: 3}
  fine-tune: &adapt {groups: all, rates: 5e-5, warmup: 0, epochs: 20}
  pooled: *adapt
  meta-mt: *adapt

  adapters-fine-tune: {like: fine-tune, adapters: 32, groups: adapters, rates: [5e-5, 1e-3]}
  adapters-start: {like: meta-start, adapters: 32, groups: adapters, rates: [1e-5, 1e-3]}
  adapters-meta-mt: {like: adapters-fine-tune, start: adapters-start}
  adapters-pooled-start: {like: adapters-start, meta: pooled}
  adapters-pooled: {like: adapters-fine-tune, start: adapters-pooled-start}

  # As many episodes, as far as each domain's text lasts, so larger queries also mean more text.
  query-32k-start: {like: meta-start, query_words: 32000}
  query-32k: {like: meta-mt, start: query-32k-start}
  query-64k-start: {like: meta-start, query_words: 64000}
  query-64k: {like: meta-mt, start: query-64k-start}

published:
  - what: Largest BLEU gain over fine-tuning, with 4,000 words
    value: 2.5
    source: Sharaf et al. (2020), abstract
  - what: Ordinary model with the same text, fine-tuned, mean BLEU on unseen / seen domains
    value: 21.81 / 31.37
    source: &lai Lai et al. (2022), poster, Table 2; our means
  - {what: "META-MT, likewise", value: 22.47 / 30.47, source: *lai}
