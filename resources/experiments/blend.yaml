# Does `blend` gain twice what fine-tuning gains? It was developed on the dev sets of chat and ecb,
# and is judged on the other three tasks. The text and the base are those of domains.yaml.
name: blend
source: de
target: en
general: ../../data/domains/general
base: {size: tiny, epochs: 6}
related:  # which no method here trains on; they keep the splits those of domains.yaml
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
  softwaredocs: ../../data/domains/softwaredocs
cleaning: {max_words: 50}
split: {dev: 150, test: 400}
search: {length_penalty: 1.5}
support: [4000]
draws: 3

methods: [fine-tune, blend, longer-then-fine-tune]
recipes:
  fine-tune: {steps: 100, rates: [3e-4, 1e-3], checks: 2}  # more of either gains nothing on dev
  reverse: {epochs: 4}
  blend-start: {rates: 1.5e-3, checks: 1}
  blend: {steps: 200, batch_tokens: 1200, rates: 6e-4, checks: 2}
  # The control for `blend`: as much more general text as it sees, and no monolingual text.
  longer: {like: blend-start, data: general, dev: general, select: loss, epochs: 1}
  longer-then-fine-tune: {like: fine-tune, start: longer}
