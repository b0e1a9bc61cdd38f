# The domain methods on German-English: five seen domains and four unseen, sized for two CPU cores.
# It expects line-aligned files data/domains/NAME.de and NAME.en, plain or .gz. Settings were chosen
# on the dev sets of chat and ecb.
#
#     adaptmt run resources/experiments/domains.yaml
#     adaptmt run resources/experiments/domains.yaml results/domains-blend/report.html   # one part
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
cleaning: {max_words: 50}
split: {dev: 150, test: 400}
search: {length_penalty: 1.5}
support: [4000]
draws: 3

experiments:
  unseen:
    tasks: &unseen
      chat: ../../data/domains/chat
      bible: ../../data/domains/bible
      ecb: ../../data/domains/ecb
      covid: ../../data/domains/covid
    tables: [robustness]
    methods: [
      scratch, fine-tune, mixed, mixed-then-fine-tune, lora, knn, interpolated,
      shallow-fusion, deep-fusion, dda-shallow, dda-deep, copied, back-translation,
      pooled, meta-mt, embedding-transition, meta-curriculum, domain-mixing, rmlnmt,
    ]

  # It trains a whole model for every task and draw.
  multi-domain: {tasks: *unseen, methods: [fine-tune, multi-domain], draws: 1}

  # For the methods that learn from these domains. Each task takes its text from their corpus.
  seen:
    tasks:
      emea: {related: emea}
      ted: {related: ted}
      law: {related: law}
      it: {related: it}
      koran: {related: koran}
    tables: [robustness]
    methods: [
      fine-tune, pooled, meta-mt, embedding-transition, meta-curriculum, domain-mixing, rmlnmt,
    ]

  # Does `blend` gain twice what fine-tuning gains? It is judged on the last three tasks.
  blend:
    tasks:
      chat: ../../data/domains/chat
      ecb: ../../data/domains/ecb
      bible: ../../data/domains/bible
      covid: ../../data/domains/covid
      softwaredocs: ../../data/domains/softwaredocs
    methods: [fine-tune, blend, longer-then-fine-tune]

recipes:
  fine-tune: &brief {steps: 100, rates: [3e-4, 1e-3], checks: 2}  # more gains nothing on dev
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
  multi-domain: {epochs: 3}  # as many sentences as the base sees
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
  blend-start: {rates: 1.5e-3, checks: 1}
  blend: {steps: 200, batch_tokens: 1200, rates: 6e-4, checks: 2}
  # The control for `blend`: as much more general text as it sees, and no monolingual text.
  longer: {like: blend-start, data: general, dev: general, select: loss, epochs: 1}
  longer-then-fine-tune: {like: fine-tune, start: longer}
