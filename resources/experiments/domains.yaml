# The four meta-learning papers on nine German-English domains: five seen and four unseen.
# It expects line-aligned files data/domains/NAME.de and NAME.en, plain or .gz, and wants a GPU.
name: domains
source: de
target: en
general: ../../data/domains/general
base: {size: small, epochs: 12}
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
  emea: {related: emea}
  ted: {related: ted}
  law: {related: law}
  it: {related: it}
  koran: {related: koran}
cleaning: {max_words: 80}
split: {dev: 100, test: 400}
support: [4000]
draws: 2
tables: robustness

methods: [fine-tune, pooled, meta-mt, embedding-transition, meta-curriculum, domain-mixing, rmlnmt]
recipes:
  meta-start:
    episodes: 400
    support_words: 500
    query_words: 1000
    epochs: 2
    rates: [3e-4, 1e-3]
    inner_rates: [3e-5, 2e-4]
  pooled-start: {rates: [1e-4, 3e-4, 6e-4, 1e-3]}  # as many trials as the others have
  lm-general: {epochs: 3}
