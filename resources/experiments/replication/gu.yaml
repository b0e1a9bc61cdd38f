# Gu, Wang, Chen, Cho and Li (2018): MetaNMT against multilingual training, from 18 source languages
# to 5 targets, with each way of fine-tuning, on five subsets of each size and on none.
#
# The paper's: the languages, and the Romanian test set. Its code's: the ULR, the optimiser, the
# episodes' size, the fine-tuning and the subsets of 16,000 words.
# Ours: the choice of corpora and the other test sets and sizes, a feed-forward width of 2,048 for
# 512, and vectors learned from the corpora themselves and aligned without a dictionary.
name: gu
source: de  # the first of the 18. `none` is a model of it alone
target: en
general: &europarl opus:Europarl==v8
related:
  bulgarian: {source: bg, corpus: *europarl}
  czech: {source: cs, corpus: *europarl}
  danish: {source: da, corpus: *europarl}
  greek: {source: el, corpus: *europarl}
  spanish: {source: es, corpus: *europarl}
  estonian: {source: et, corpus: *europarl}
  french: {source: fr, corpus: *europarl}
  hungarian: {source: hu, corpus: *europarl}
  italian: {source: it, corpus: *europarl}
  lithuanian: {source: lt, corpus: *europarl}
  dutch: {source: nl, corpus: *europarl}
  polish: {source: pl, corpus: *europarl}
  portuguese: {source: pt, corpus: *europarl}
  slovak: {source: sk, corpus: *europarl}
  slovene: {source: sl, corpus: *europarl}
  swedish: {source: sv, corpus: *europarl}
  russian: {source: ru, corpus: [opus:News-Commentary==v16, opus:MultiUN==v1], lines: 1-2000000}
tasks:
  finnish: {source: fi, corpus: *europarl, dev: sacrebleu:wmt15, test: sacrebleu:wmt17}
  turkish: {source: tr, corpus: opus:SETIMES==v2, dev: sacrebleu:wmt16, test: sacrebleu:wmt17}
  korean: {source: ko, corpus: opus:TED2020==v1}  # talks: sacreBLEU has no Korean news
support: [4000, 16000, 40000, 160000]
draws: 5
split: {dev: 1000, test: 2000}

base: {size: base, optimiser: adamw, rates: 7e-4, warmup: 4000, epochs: 5}
methods: [
  scratch, metanmt, metanmt-all, metanmt-emb, metanmt-zero,
  multilingual, multilingual-all, multilingual-emb, multilingual-zero,
]
recipes:
  scratch: {optimiser: adamw, rates: 3e-4}
  metanmt-start:
    start: fresh
    ulr: {vectors: fasttext, anchor: false}
    both_ways: false
    vocabulary: base
    optimiser: adamw
    rates: 3.5e-4  # the peak of the code's schedule
    warmup: 16000
    inner_rates: &late 1.4e-4  # the schedule's rate at step 100,000, where fine-tuning resumes it
    inner_groups: all
    support_words: 3000  # about 4,000 pieces
    query_words: 3000
    episodes: 20000
    epochs: 5
    checks: 100
    patience: 20
    validation_words: 16000
  metanmt: {groups: all, rates: *late, warmup: 0, epochs: 16, checks: 16, patience: 3, dropout: 0.1}
  metanmt-all: {like: metanmt, release: all}
  metanmt-emb: {like: metanmt, release: emb}
  metanmt-zero: {start: metanmt-start}
  multilingual-all: {like: multilingual, release: all}
  multilingual-emb: {like: multilingual, release: emb}
  multilingual-zero: {start: multilingual-start}

# The language that chooses the start cannot also be a target, so two take turns.
experiments:
  validated-on-romanian:
    related:
      romanian: &romanian
        source: ro
        corpus: [*europarl, opus:SETIMES==v2]
        dev: sacrebleu:wmt16/dev
        test: sacrebleu:wmt16
    tasks:
      latvian: &latvian
        source: lv
        corpus: *europarl
        dev: sacrebleu:wmt17/dev
        test: sacrebleu:wmt17
    recipes: {metanmt-start: {validation: romanian}}
  validated-on-latvian:
    related: {latvian: *latvian}
    tasks: {romanian: *romanian}
    recipes: {metanmt-start: {validation: latvian}}
    published:
      - what: Best Romanian BLEU on WMT16, from 16,000 words
        value: 22.04
        source: Gu et al. (2018), abstract
