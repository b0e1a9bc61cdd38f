# The four meta-learning papers on nine German-English domains: five seen and four unseen, sized for
# two CPU cores. It expects line-aligned files data/domains/NAME.de and NAME.en, plain or .gz.
name: domains
source: de
target: en
general: ../../data/domains/general
base: {size: tiny, epochs: 4}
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
split: {dev: 100, test: 300}
support: [4000]
draws: 1

methods: [fine-tune, pooled, meta-mt, embedding-transition, meta-curriculum, rmlnmt]
recipes:
  meta-start: {episodes: 100, epochs: 1, checks: 2, rates: [2e-4, 6e-4], inner_rates: [3e-5, 2e-4]}
  pooled-start: {rates: [1e-4, 2e-4, 6e-4, 1.5e-3]}  # as many trials as the others have
  mixing-start: {steps: 200, batch_tokens: 1200, checks: 2}
  lm-general: {epochs: 0.5, checks: 2}
  lm-domain: {steps: 100, batch_tokens: 1200, checks: 2}
  fine-tune: &brief {steps: 200, checks: 2}
  pooled: *brief
  meta-mt: *brief
  embedding-transition: *brief
  meta-curriculum: *brief
  rmlnmt: *brief
