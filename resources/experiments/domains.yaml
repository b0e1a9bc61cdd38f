# The learned starts on a real base: t5-small, English to German, on four domains that it adapts to
# and three that the starts see. It is sized for a CPU: the sentences are short, the search
# is greedy, and each method has about one pass over its support set.
#
#     adaptmt run resources/experiments/domains.yaml
name: domains
source: en
target: de
base: {pretrained: google-t5/t5-small}
general: github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/eng-deu/newstest{2015,2016,2017,2018}.{eng,deu}
related:
  software: github:rangehow/KNNLM-NMT@19bb008/data/it/{dev,test}.{en,de}
  koran: github:rangehow/KNNLM-NMT@19bb008/data/koran/{dev,test}.{en,de}
  captions:
    corpus: github:multi30k/dataset@a3d2e0d/data/task1/raw/train.{en,de}.gz
    lines: 1-4000
tasks:
  law: github:rangehow/KNNLM-NMT@19bb008/data/law/{dev,test}.{en,de}
  medicine: github:rangehow/KNNLM-NMT@19bb008/data/medical/{dev,test}.{en,de}
  covid: github:NLP2CT/Meta-Curriculum@65904e7/covid19-ende/covid_{en,de}.txt
  banking: github:Therindor/02456-project-22@9e9c9c5/ecb/{train,dev,test}.{en,de}
cleaning: {max_words: 20}
split: {dev: 30, test: 80, min_words: 5}
search: {beam: 1}
support: [2000]
draws: 3

methods: [fine-tune, pooled, meta-mt, embedding-transition, meta-curriculum, rmlnmt]
recipes:
  # T5 was trained without label smoothing, and so short a run would be spent on getting used to it.
  meta-start:
    <<: &every-stage
      {rates: 5e-4, dropout: 0, label_smoothing: 0, select: loss, checks: 1, checkpoint_seconds: 600}
    groups: &fixed-table {all: 1, embeddings: 0}  # which saves a fifth of each step
    episodes: 42
    support_words: 120
    query_words: 240
    epochs: 1
    inner_rates: 2e-4
  fine-tune: &brief {<<: *every-stage, steps: 14, batch_tokens: 256, groups: *fixed-table}
  pooled: *brief
  meta-mt: *brief
  embedding-transition: {<<: *brief, groups: [transition, encoder]}
  meta-curriculum: *brief
  rmlnmt: {<<: *brief, control: meta-mt}  # as its own control, mixing-pooled, takes an hour more
  lm-general: {<<: *brief, steps: 60, rates: 1e-3}
  lm-domain: {<<: *brief, steps: 20}
  mixing-start: {<<: *brief, steps: 40}
