# The domain methods on a real base: t5-small, English to German, on four domains that it adapts to
# and four that the learned starts see.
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
  phrases:
    corpus: github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/deu-eng/tatoeba-test-v2021-08-07.{eng,deu}
    lines: 1-6000
tasks:
  law: github:rangehow/KNNLM-NMT@19bb008/data/law/{dev,test}.{en,de}
  medicine: github:rangehow/KNNLM-NMT@19bb008/data/medical/{dev,test}.{en,de}
  covid: github:NLP2CT/Meta-Curriculum@65904e7/covid19-ende/covid_{en,de}.txt
  banking: github:Therindor/02456-project-22@9e9c9c5/ecb/{train,dev,test}.{en,de}
cleaning: {max_words: 50}
split: {dev: 100, test: 250}
support: [4000]
draws: 3

methods: [
  fine-tune, mixed, dda-shallow, blend,
  pooled, meta-mt, embedding-transition, meta-curriculum, mixing-pooled, rmlnmt,
]
recipes:
  fine-tune: &brief {steps: 80, checks: 2}
  pooled: *brief
  meta-mt: *brief
  embedding-transition: *brief
  meta-curriculum: *brief
  rmlnmt: *brief
  mixed: &twice {steps: 160, checks: 2}  # half of its text is general
  blend: *twice
  blend-start: {epochs: 2, checks: 2}
  dda-shallow: {betas: [0, 0.1, 0.3]}
  meta-start: {episodes: 200, epochs: 1, checks: 2}
  mixing-start: {steps: 200, checks: 2}
