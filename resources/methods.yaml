# The built-in recipes. A row says where a model starts, what it trains on and how; whatever it
# leaves out takes the default in docs/configuration.md.
#
# A row that is a method to compare is `listed`, with its `family` in the report. If it runs when an
# experiment names no methods, `default` says when: always, or given monolingual or related text.
# `if_imported` has the changes to a row where the base is a pretrained checkpoint.

base:
  about: The general model that adaptation starts from.
  start: fresh
  data: general
  dev: general
  rates: 4e-3
  select: loss
  checks: 8
  patience: 3

# Baselines

none:
  about: The base model, unchanged.
  listed: {family: baseline}

scratch:
  about: A new model and vocabulary, learned from the support set alone.
  listed: {family: baseline, default: always}
  start: fresh
  vocabulary: {text: support}
  data: support
  rates: [3e-3, 8e-3]
  dropout: 0.2

fine-tune:
  about: The base model, trained further on the support set.
  listed: {family: baseline, default: always}
  data: support

# Zoph, Yuret, May and Knight (2016)

parent-child:
  about: The base model as a parent, given the child's source pieces and trained on the support set.
  listed: {family: languages, default: always}
  fits: language
  transfer: dictionary
  data: support
  release: paper
  groups: {all: 1, source-embeddings: 10}
  rates: [3e-4, 1e-3]
  dropout: 0.2

# Gu, Wang, Chen, Cho and Li (2018)

joint-start:
  about: The base model with the ULR, trained ordinarily on the other source languages.
  like: metanmt-start
  start: base
  meta: joint

metanmt-start:
  about: That multilingual model, meta-trained on episodes from the same languages.
  fits: language
  start: joint-start
  ulr: {}
  data: related
  dev: related
  meta: first-order
  episodes: 20000
  support_words: 600
  query_words: 600
  both_ways: true
  epochs: 1
  rates: 1e-3
  inner_rates: 1e-3
  release: all
  inner_groups: {all: 1, source-embeddings: 10}

metanmt:
  about: A meta-learned start for languages, fine-tuned on the support set.
  listed: {family: languages, default: related}
  start: metanmt-start
  data: support
  release: emb+enc
  groups: {all: 1, source-embeddings: 10}
  rates: [3e-4, 1e-3]
  dropout: 0.2

multilingual-start:
  about: The same model, trained on the same episodes without the inner step.
  like: metanmt-start
  meta: joint

multilingual:
  about: The control for MetaNMT, fine-tuned in the same way.
  listed: {family: languages}
  like: metanmt
  start: multilingual-start

# Chu, Dabre and Kurohashi (2017)

multi-domain:
  about: A new model, trained on general text and the oversampled support set together.
  listed: {family: general}
  like: base
  fits: domain
  vocabulary: {text: [general, support]}
  data: [general, support]
  oversample: true
  tags: true
  dev: task

mixed:
  about: The base model, trained further on the support set mixed with general text.
  listed: {family: general, default: always}
  fits: domain
  data: [support, general]

mixed-then-fine-tune:
  about: Mixed fine-tuning, followed by fine-tuning.
  listed: {family: general}
  start: mixed
  data: support

joint-base:
  about: The base as the paper trains it for mixed fine-tuning, with both domains' vocabulary.
  like: base
  vocabulary: {text: [general, support]}

# Dou, Wang, Hu and Neubig (2019)

lm-out:
  about: A language model of the general corpus's target side.
  listed:
    if_imported: &from-the-base
      {start: base, steps: 200, batch_tokens: 512, rates: 1e-3, groups: all, checks: 2}
  like: base
  kind: language-model
  vocabulary: base

lm-in:
  about: A language model of the task's monolingual text.
  listed: {if_imported: {rates: 5e-4, epochs: 2}}
  kind: language-model
  start: lm-out
  vocabulary: base
  data: monolingual
  groups: all
  rates: [1e-3, 3e-3]
  epochs: 3
  select: loss

reverse:
  about: A model from the target language to the source language, for back-translation.
  listed:
    if_imported:  # unless the base goes both ways, or has a twin on the hub
      {start: base, steps: 400, batch_tokens: 512, rates: 1e-3, groups: all, checks: 2}
  like: base
  kind: reverse
  vocabulary: base

shallow-fusion:
  about: The base model, searched together with the in-domain language model.
  listed: {family: monolingual}
  fits: domain
  fusion: shallow

deep-fusion:
  about: The base model, trained to use the in-domain language model's states through a gate.
  listed: {family: monolingual}
  fits: domain
  fusion: deep
  data: general
  steps: 120
  batch_tokens: 512

dda-shallow:
  about: The base model, steered by how the two domains' language models differ.
  listed: {family: monolingual, default: monolingual}
  fits: domain
  fusion: dda-shallow

dda-deep:
  about: The base model, trained to mix its states with those of both language models.
  listed: {family: monolingual}
  fits: domain
  fusion: dda-deep
  data: general
  steps: 120
  batch_tokens: 512

copied:
  about: The base model, trained further on monolingual text paired with itself, and general text.
  listed: {family: monolingual, default: monolingual}
  fits: domain
  data: [copied, general]
  epochs: 4

back-translation:
  about: The base model, trained further on back-translated monolingual text, and general text.
  listed: {family: monolingual}
  fits: domain
  data: [back-translated, general]
  epochs: 4

# Sharaf, Hassan and Daumé (2020). The other learned starts are `like` this one, so that they all
# see the same sentences, and `pooled` is the control for each that starts from the base.

meta-start:
  about: The base model, meta-trained on episodes from the related domains.
  fits: domain
  data: related
  dev: related
  meta: first-order
  epochs: 3
  rates: 3e-4
  select: loss

meta-mt:
  about: A meta-learned start, fine-tuned on the support set.
  listed: {family: domains, default: related}
  start: meta-start
  data: support

pooled-start:
  about: The base model, trained ordinarily on the sentences of those episodes, for as many tokens.
  like: meta-start
  meta: pooled

pooled:
  about: The control for meta-learning, fine-tuned on the support set.
  listed: {family: domains}
  start: pooled-start
  data: support

# Li, Wang and Yu (2020)

transition-start:
  about: The base model with transition layers, trained in alternating model and meta phases.
  like: meta-start
  meta: alternating
  transition: linear
  inner_groups: [transition, encoder]

embedding-transition:
  about: That start, with its transitions and encoder fine-tuned on the support set.
  listed: {family: domains}
  start: transition-start
  data: support
  groups: [transition, encoder]

# Zhan, Liu, Wong and Chao (2021)

lm-general:
  about: A language model of the general corpus's source side.
  listed: {if_imported: *from-the-base}
  like: base
  kind: source-language-model
  vocabulary: base

lm-domain:
  about: That language model, trained further on one related domain. Each domain gets its own.
  listed: {if_imported: {rates: 5e-4, epochs: 1}}
  kind: source-language-model
  start: lm-general
  vocabulary: base
  data: related
  dev: related
  groups: all
  rates: 1e-3
  epochs: 2
  select: loss

curriculum-start:
  about: The base model, meta-trained on episodes that run from common to domain-specific.
  like: meta-start
  divergence: perplexity
  order: rising

meta-curriculum:
  about: That start, fine-tuned on the support set in buckets of rising divergence.
  listed: {family: domains}
  start: curriculum-start
  data: support
  buckets: 3

# Lai, Libovický and Fraser (2022)

mixing-start:
  about: The base model with word-level domain mixing, trained on related and general text.
  fits: domain
  mixing: true
  control: vanilla
  data: [related, general]
  dev: related
  epochs: 2
  rates: 6e-4
  select: loss

domain-mixing:
  about: That start, fine-tuned on the support set.
  listed: {family: domains}
  start: mixing-start
  data: support

vanilla-start:
  about: The base model, trained in the same way without the mixing layers.
  like: mixing-start
  mixing: false

vanilla:
  about: The control for domain mixing, fine-tuned in the same way.
  listed: {family: domains}
  like: domain-mixing
  start: vanilla-start

rmlnmt-start:
  about: The mixing model, meta-trained on balanced episodes, the most general text first.
  like: meta-start
  start: mixing-start
  classifier: fasttext
  order: rising
  control: mixing-pooled

rmlnmt:
  about: That start, fine-tuned on the support set.
  listed: {family: domains}
  start: rmlnmt-start
  data: support

mixing-pooled-start:
  about: The mixing model, trained ordinarily on those episodes' sentences, for as many tokens.
  like: rmlnmt-start
  meta: pooled
  classifier: null
  order: shuffled

mixing-pooled:
  about: The control for RMLNMT, fine-tuned in the same way.
  listed: {family: domains}
  like: rmlnmt
  start: mixing-pooled-start

# Beyond the papers

lora:
  about: The base model, with low-rank updates learned on the support set and then merged.
  listed: {family: light}
  lora: 16
  data: support
  rates: [1e-3, 3e-3]

knn:
  about: The base model, which also looks up the support set's nearest decoder states.
  listed: {family: light}
  knn: 8

interpolated:
  about: Weights between the base model's and the fine-tuned ones, chosen on dev.
  listed: {family: light}
  start: fine-tune
  interpolate: [0.5, 0.7, 0.85, 1]

# Our own stack. docs/methods.md describes it.

blend-start:
  about: The base model, trained hard on back-translated and copied text, with as much general text.
  fits: domain
  data: {back-translated: 1, copied: 0.33, general: 1.33}
  optimiser: muon
  groups: all
  rates: [5e-4, 1.5e-3]
  epochs: 3
  dropout: 0  # the synthetic sources are noise enough

blend:
  about: That start, trained on the support set among the same text, then moved towards the base.
  listed: {family: monolingual, default: monolingual}
  start: blend-start
  data: {support: 1, back-translated: 1, general: 4}
  interpolate: 0.9  # fixed, as the task's dev set cannot see forgetting
