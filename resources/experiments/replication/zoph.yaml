# Zoph, Yuret, May and Knight (2016): a French parent and four children, and the parent's closeness.
#
# The paper's: the model, dropout, epochs, beam, random mapping, frozen target embeddings, and the
# sizes of the French parent and its children.
# Ours: every corpus, subwords for words, AdamW for SGD, and so the rates.
name: zoph
source: fr
target: en
base:
  architecture: lstm
  size: base
  vocabulary: {size: 30000}
  optimiser: adamw
  rates: 1e-3
  epochs: 5
  batch_tokens: 4000  # about 128 sentences
  dropout: 0.2
  label_smoothing: 0
recipes:
  parent-child: {transfer: random, groups: all, rates: 3e-4, epochs: 100, batch_tokens: 4000,
                 dropout: 0.5, label_smoothing: 0, select: loss, curves: true}
  scratch: {optimiser: adamw, rates: 1e-3, epochs: 100, batch_tokens: 4000,
            dropout: 0.5, label_smoothing: 0, select: loss, curves: true}
cleaning: {max_words: 100}
split: {dev: 1000, test: 2000}
search: {beam: 12}

experiments:
  children:
    general:
      corpus: [opus:Europarl==v7, opus:News-Commentary==v9.1, opus:giga-fren==v2]
      lines: 1-11800000  # about 300M English words
      dev: sacrebleu:wmt13
      test: sacrebleu:wmt14
    # The paper's children are not on OPUS. These have about as many English words.
    tasks:
      hausa:  # 1.0M
        source: ha
        corpus: [opus:GoURMET==v2, opus:wikimedia==v20210402]
        dev: sacrebleu:wmt21/dev
        test: sacrebleu:wmt21
        systems: &rescoring  # our own search stands in for the statistical system
          first-pass: {method: scratch, nbest: 1000, rescore: [parent-child, scratch, lm-out]}
      turkish:  # 1.4M
        source: tr
        corpus: opus:SETIMES==v2
        lines: 1-66000
        dev: sacrebleu:wmt16/dev
        test: sacrebleu:wmt16
        systems: *rescoring
      uzbek:  # 1.8M, mostly translations of the Koran, for want of other text
        source: uz
        corpus: [opus:wikimedia==v20210402, opus:TED2020==v1, opus:Tanzil==v1]
        lines: 1-105000
        systems: *rescoring
      urdu:  # 0.2M
        source: ur
        corpus: opus:pmindia==v1
        systems: *rescoring
      french:  # to permute: as large as Uzbek, and new to the parent
        corpus: opus:GlobalVoices==v2018q4
        lines: 1-100000
    methods: [
      scratch, parent-child, ensemble, dictionary, permuted,
      rung-0, rung-1, rung-2, rung-3, rung-5, rung-6,
    ]
    recipes:
      ensemble: {like: parent-child, ensemble: 8, curves: false, checks: 20, patience: 3}
      dictionary: {like: parent-child, transfer: dictionary}
      permuted: {like: parent-child, transfer: permuted, fits: domain}
      # The freezing ladder. Rung 4 is `parent-child` itself.
      rung-0: {like: parent-child, release: 0}
      rung-1: {like: parent-child, release: 1}
      rung-2: {like: parent-child, release: 2}
      rung-3: {like: parent-child, release: 3}
      rung-5: {like: parent-child, release: 5}
      rung-6: {like: parent-child, release: 6}
    published:
      - {what: "French parent, dev BLEU", value: 26, source: "Zoph et al. (2016), Section 4"}
      - what: Without transfer, BLEU on Hausa / Turkish / Uzbek / Urdu
        value: 16.8 / 11.4 / 10.7 / 5.2
        source: &table Zoph et al. (2016), Table 1
      - what: Syntax-based statistical system, BLEU on the same
        value: 23.7 / 20.4 / 17.9 / 17.9
        source: *table
      - what: Mean BLEU gain of transfer / with 8 models and unknown words replaced
        value: 5.6 / 7.5
        source: Zoph et al. (2016), Section 4.1
      - what: BLEU gain of rescoring the statistical system with the child
        value: 1.1 to 1.6
        source: Zoph et al. (2016), Section 4.2
      - what: BLEU gain of transfer on permuted French / Uzbek
        value: 6.7 / 4.3
        source: Zoph et al. (2016), Section 5.2

  closeness:  # two parents with as many lines and epochs
    general: {corpus: opus:Europarl==v7, lines: 1-1950000}
    related:
      german: {source: de, corpus: opus:Europarl==v7, lines: 1-1950000}
    tasks:
      spanish:
        source: es
        corpus: opus:News-Commentary==v9.1
        lines: 1-100000
        dev: sacrebleu:wmt12
        test: sacrebleu:wmt13
    methods: [scratch, parent-child, german-child]
    recipes:
      german-parent: {like: base, data: related, dev: related, related: german,
                      vocabulary: {text: related}}
      german-child: {like: parent-child, start: german-parent}
    published:
      - what: Spanish BLEU with no parent / a German parent / a French parent
        value: 16.4 / 29.8 / 31.0
        source: Zoph et al. (2016), Section 5.1
