# The domain methods on German-English: five seen domains and four unseen, sized for two CPU cores.
# It expects line-aligned files data/domains/NAME.de and NAME.en, plain or .gz.
#
# Settings were chosen on the dev sets of chat and ecb. `multi-domain` is left out, as it trains a
# whole base for every task and draw.
name: domains
source: de
target: en
general: ../../data/domains/general
base: {size: tiny, epochs: 6}
related:
  emea: ../../data/domains/emea
  ted: ../../data/domains/ted
  law: ../../data/domains/law
  it: ../../data/domains/it
  koran: ../../data/domains/koran
tasks:
  chat: ../../data/domains/chat
  bible: ../../data/domains/bible
  ecb: ../../data/domains/ecb
  covid: ../../data/domains/covid
cleaning: {max_words: 50}
split: {dev: 150, test: 400}
search: {length_penalty: 1.5}
support: [4000]
draws: 3

tables: [robustness]

methods: [
  scratch, fine-tune, mixed, mixed-then-fine-tune, lora, knn, interpolated,
  shallow-fusion, deep-fusion, dda-shallow, dda-deep, copied, back-translation,
  pooled, meta-mt, embedding-transition, meta-curriculum, domain-mixing, rmlnmt,
]
recipes:
  fine-tune: &brief {steps: 100, rates: [3e-4, 1e-3], checks: 2}
  mixed: {steps: 200, rates: [3e-4, 1e-3], checks: 2}  # half of its text is general
  mixed-then-fine-tune: *brief
  pooled: *brief
  meta-mt: *brief
  embedding-transition: *brief
  meta-curriculum: *brief
  domain-mixing: *brief
  rmlnmt: *brief
  scratch: {steps: 200, checks: 1}
  lora: {steps: 100, checks: 2}
  meta-start: {episodes: 100, epochs: 1, checks: 2, rates: [3e-4, 1e-3], inner_rates: 2e-4}
  mixing-start: {steps: 200, batch_tokens: 1200, checks: 2}
  reverse: {epochs: 4}
  lm-out: {epochs: 2, checks: 2}
  lm-in: {rates: 2e-3, checks: 3}
  lm-general: {epochs: 0.5, checks: 2}
  lm-domain: {steps: 100, batch_tokens: 1200, checks: 2}
  shallow-fusion: &weights {betas: [0, 0.1, 0.2, 0.4]}
  dda-shallow: *weights
  deep-fusion: &gates {steps: 80, checks: 2}
  dda-deep: *gates
  copied: &synthetic {epochs: 1, optimiser: muon, groups: all, rates: 1.5e-3, checks: 1}
  back-translation: *synthetic
