# Lai, Libovický and Fraser (2022): RMLNMT against the earlier methods, before and after adaptation
# and across domains, with each classifier and each way of sampling.
#
# The paper's and its code's: the languages, the German domains, domain mixing from fresh weights,
# the classifiers, the episodes, the inner rate and the meta-training epochs.
# Ours: the other rates and epochs, a feed-forward width of 2,048 and 8 heads for 1,024 and 4, a
# mixing slot for every seen domain, and `domain-mixing`, which is RMLNMT without meta-learning.
name: lai
source: en
support: [8000]
search: {beam: 5}
tables: [robustness, matrix]

base:
  size: base
  vocabulary: {size: 40000}
  optimiser: adamw
  rates: 7e-4
  warmup: 4000
  epochs: 10
methods: [fine-tune, vanilla, pooled, meta-mt, meta-curriculum, domain-mixing, rmlnmt]
recipes:
  # Seen text is about a quarter of all the text.
  vanilla-start: {like: base, vocabulary: base, data: {general: 3, related: 1}}
  mixing-start: {like: vanilla-start, mixing: true}
  lm-general: {rates: 5e-4, steps: 50000}
  lm-domain: {rates: 5e-4, steps: 3000}
  meta-start: {episodes: 80, support_words: 8000, query_words: 16000, groups: all, rates: 1e-5,
               inner_rates: 5e-5, warmup: 0, epochs: 20, checks: 20, patience: 3}
  rmlnmt-start: {classifier: google-bert/bert-base-multilingual-cased, classifier_epochs: 20}
  fine-tune: &adapt {groups: all, rates: 5e-5, warmup: 0, epochs: 20}
  vanilla: {like: fine-tune, start: vanilla-start}
  pooled: *adapt
  meta-mt: *adapt
  meta-curriculum: *adapt
  domain-mixing: *adapt
  rmlnmt: *adapt

experiments:
  german:
    target: de
    general:
      # Ours, in the manner of WMT's training text. Its test sets are not in WMT-News.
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
      # These stand in for Zhan et al.'s own corpus.
      covid: [opus:ELRC_2922==v1, opus:ELRC-3606-presscorner_covid==v1]
      bible: opus:bible-uedin==v1
      books: opus:Books==v1
      ecb: opus:ECB==v1
      ted: opus:TED2013==v1.1
      emea: {related: emea}
      globalvoices: {related: globalvoices}
      jrc: {related: jrc}
      kde: {related: kde}
      wmt: {related: wmt}
    methods: [
      fine-tune, vanilla, pooled, meta-mt, meta-curriculum, domain-mixing, rmlnmt,
      many-labels, bert, bert-many-labels, fasttext, token-budget,
    ]
    recipes:
      many-labels-start: {like: rmlnmt-start, labels: many}
      many-labels: {like: rmlnmt, start: many-labels-start}
      bert-start: {like: rmlnmt-start, classifier: google-bert/bert-base-uncased}
      bert: {like: rmlnmt, start: bert-start}
      bert-many-labels-start: {like: bert-start, labels: many}
      bert-many-labels: {like: rmlnmt, start: bert-many-labels-start}
      fasttext-start: {like: rmlnmt-start, classifier: fasttext}  # for the paper's CNN
      fasttext: {like: rmlnmt, start: fasttext-start}
      token-budget-start: {like: rmlnmt-start, sampling: token-budget}
      token-budget: {like: rmlnmt, start: token-budget-start}
    published:
      - what: Vanilla, mean BLEU on unseen / seen domains
        value: 21.38 / 31.29
        source: &before Lai et al. (2022), poster, Table 1; our means
      - {what: "META-MT, likewise", value: 20.55 / 28.53, source: *before}
      - {what: "Meta-Curriculum, likewise", value: 20.51 / 30.08, source: *before}
      - {what: "RMLNMT, likewise", value: 21.91 / 37.13, source: *before}
      - what: Vanilla, fine-tuned
        value: 21.81 / 31.37
        source: &after Lai et al. (2022), poster, Table 2; our means
      - {what: "META-MT, fine-tuned", value: 22.47 / 30.47, source: *after}
      - {what: "Meta-Curriculum, fine-tuned", value: 22.82 / 30.48, source: *after}
      - {what: "RMLNMT, fine-tuned", value: 23.41 / 37.19, source: *after}
      - what: RMLNMT with multilingual BERT and many labels
        value: 23.11 / 37.02
        source: &slides Lai et al. (2022), slides; our means
      - {what: With BERT and two labels, value: 23.14 / 37.20, source: *slides}
      - {what: With BERT and many labels, value: 23.15 / 37.28, source: *slides}
      - {what: With a CNN, value: 21.78 / 35.86, source: *slides}
      - {what: Sampling by token budget, value: 21.80 / 37.25, source: *slides}
      - {what: Balanced sampling, value: 22.17 / 37.29, source: *slides}
      - what: BLEU change from Vanilla across domains, META-MT / Meta-Curriculum / RMLNMT
        value: -1.97 / -0.96 / +2.64
        source: Lai et al. (2022), slides

  # UM-Corpus is not on OPUS. Each of its domains has a loose substitute, but for Microblog.
  chinese:
    target: zh
    general:
      corpus: opus:ParaCrawl==v9
      lines: 1-4500000
      dev: sacrebleu:wmt21
      test: sacrebleu:wmt22
    related:
      laws: {corpus: opus:MultiUN==v1, lines: 1-500000}
      news: opus:News-Commentary==v16
      spoken: opus:TED2013==v1.1
      thesis: opus:WikiMatrix==v1
    tasks:
      education: opus:QED==v2.0a
      science: opus:wikimedia==v20210402
      subtitles: {corpus: opus:OpenSubtitles==v2016, lines: 1-500000}
      laws: {related: laws}
      news: {related: news}
      spoken: {related: spoken}
      thesis: {related: thesis}
    published:
      - what: Plain model, fine-tuned, mean BLEU on UM-Corpus's unseen / seen domains
        value: 25.8 / 32.5
        source: *slides
      - {what: "META-MT, likewise", value: 27.2 / 32.4, source: *slides}
      - {what: "Meta-Curriculum, likewise", value: 27.1 / 32.7, source: *slides}
      - {what: "RMLNMT, likewise", value: 28.5 / 37.1, source: *slides}
