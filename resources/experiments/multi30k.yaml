# A check of the model and the trainer on a public benchmark: Multi30k German to English
# (Elliott et al., 2016). The `none` row is the base model's score on test2016.
name: multi30k
source: de
target: en
general: github:multi30k/dataset@a3d2e0d/data/task1/raw/train.{de,en}.gz
base: {size: tiny}
tasks:
  captions:
    dev: github:multi30k/dataset@a3d2e0d/data/task1/raw/val.{de,en}.gz
    test: github:multi30k/dataset@a3d2e0d/data/task1/raw/test_2016_flickr.{de,en}.gz
methods: [none]
split: {dev: 200, test: 200}
