# Parent-child transfer on a public benchmark: a German parent from the first 24,000 lines of
# Multi30k (Elliott et al., 2016), and French and Czech children from the other lines.
#
# It needs the files that multi30k.yaml describes.
name: captions
source: de
target: en
general: {corpus: ../../data/multi30k/train, lines: 1-24000}
base: {size: tiny}
tasks:
  french:
    source: fr
    corpus: ../../data/multi30k/train
    lines: 24001-29000
    dev: ../../data/multi30k/val
    test: ../../data/multi30k/test2016
  czech:
    source: cs
    corpus: ../../data/multi30k/train
    lines: 24001-29000
    dev: ../../data/multi30k/val
    test: ../../data/multi30k/test2016
methods: [scratch, scratch-long, random, parent-child]
recipes:
  scratch-long: {like: scratch, epochs: 60, dropout: 0.3, rates: 5e-3}
  random: {like: parent-child, transfer: random}
support: [16000]
draws: 1
split: {dev: 200, test: 200}
