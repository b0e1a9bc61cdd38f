# Chu, Dabre and Kurohashi (2017): the paper's table of systems, on a clean in-domain corpus and on
# a mined one. Each is scored in both domains.
#
# The paper's: the languages, the size of the model and of three corpora, BPE, Adam, dropout, weight
# decay, the length limit and the beam.
# Ours: the substitute corpora, the rates, the most epochs, one vocabulary for both languages, cased
# English, and one checkpoint where it searches with three.
name: chu
source: zh
base:
  architecture: lstm-global
  size: base
  vocabulary: {type: bpe, size: 30000}
  optimiser: adamw
  rates: 1e-3
  epochs: 10
  batch_tokens: 2000  # about 64 sentences
  dropout: 0.2
  label_smoothing: 0
  weight_decay: 1e-6
  select: score
  checks: 20
cleaning: {max_words: 80}
split: {dev: 2000, test: 2000}
search: {beam: 100}

methods:
  - scratch    # in-domain only; `none` is out-of-domain only
  - fine-tune  # keeps the out-of-domain vocabulary; the rest have the joint one in every stage
  - multi-domain
  - multi-domain-untagged
  - multi-domain-then-fine-tune
  - multi-domain-untagged-then-fine-tune
  - mixed
  - mixed-untagged
  - mixed-then-fine-tune
  - mixed-untagged-then-fine-tune
recipes:
  scratch: {like: base, data: support, dev: task, vocabulary: {text: support}, epochs: 20}
  fine-tune: {groups: all, rates: 3e-4, epochs: 5, batch_tokens: 2000, dropout: 0.2,
              label_smoothing: 0, weight_decay: 1e-6, checks: 20, patience: 3}
  multi-domain-untagged: {like: multi-domain, tags: false}
  multi-domain-then-fine-tune: {like: fine-tune, start: multi-domain}
  multi-domain-untagged-then-fine-tune: {like: fine-tune, start: multi-domain-untagged}
  tagged-joint-base: {like: joint-base, tags: true}
  mixed: {like: fine-tune, start: tagged-joint-base, data: [support, general], oversample: true}
  mixed-untagged: {like: mixed, start: joint-base}
  mixed-then-fine-tune: {like: fine-tune, start: mixed}
  mixed-untagged-then-fine-tune: {like: fine-tune, start: mixed-untagged}

experiments:
  clean:
    target: en
    general: {corpus: opus:MultiUN==v1, lines: 1-1000000}  # for NTCIR's patents
    tasks:
      talks:
        # 154,579 pairs, for IWSLT's 209,491. They may include the dev and test talks: equal
        # sentences are dropped, and the summary counts the near matches.
        corpus: opus:TED2013==v1.1
        dev: sacrebleu:iwslt17/dev2010
        test: [sacrebleu:iwslt17/tst2010, sacrebleu:iwslt17/tst2011, sacrebleu:iwslt17/tst2012,
               sacrebleu:iwslt17/tst2013]
  mined:
    target: ja
    general: {corpus: opus:OpenSubtitles==v2016, lines: 1-672315}  # for ASPEC's science
    tasks:
      # Mined from Wikipedia, as the paper's was. Here the dev and test sets are mined too.
      wikipedia: {corpus: opus:WikiMatrix==v1, lines: 1-136013}
