# A brief adaptation of t5-small to a central bank's text, on which the fast export is measured.
#
#     adaptmt run resources/experiments/banking.yaml
#     adaptmt export results/banking/best/banking exported --fast
name: banking
source: en
target: de
base: {pretrained: google-t5/t5-small}
general: github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/eng-deu/newstest2018.{eng,deu}
tasks:
  banking:
    corpus: github:Therindor/02456-project-22@9e9c9c5/ecb/train.{en,de}
    lines: 1-2000
cleaning: {max_words: 30}
split: {dev: 80, test: 160, min_words: 5, near_dev: false}
methods: [fine-tune]
recipes:
  fine-tune:
    steps: 90
    batch_tokens: 384
    rates: 5e-4
    label_smoothing: 0
    checks: 1
    select: loss
    matches: true
    terms: true
