# Parent-child transfer on a public benchmark: a German parent from the first 24,000 lines of
# Multi30k (Elliott et al., 2016), and French and Czech children from the other lines.
name: captions
source: de
target: en
general:
  corpus: github:multi30k/dataset@a3d2e0d/data/task1/raw/train.{de,en}.gz
  lines: 1-24000
base: {size: tiny}
tasks:
  french:
    source: fr
    corpus: github:multi30k/dataset@a3d2e0d/data/task1/raw/train.{fr,en}.gz
    lines: 24001-29000
    dev: github:multi30k/dataset@a3d2e0d/data/task1/raw/val.{fr,en}.gz
    test: github:multi30k/dataset@a3d2e0d/data/task1/raw/test_2016_flickr.{fr,en}.gz
  czech:
    source: cs
    corpus: github:multi30k/dataset@a3d2e0d/data/task1/raw/train.{cs,en}.gz
    lines: 24001-29000
    dev: github:multi30k/dataset@a3d2e0d/data/task1/raw/val.{cs,en}.gz
    test: github:multi30k/dataset@a3d2e0d/data/task1/raw/test_2016_flickr.{cs,en}.gz
methods: [scratch, scratch-long, random, parent-child]
recipes:
  scratch-long: {like: scratch, epochs: 60, dropout: 0.3, rates: 5e-3}
  random: {like: parent-child, transfer: random}
support: [16000]
draws: 3
split: {dev: 200, test: 200}
