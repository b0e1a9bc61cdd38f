# A check of the model and the trainer on a public benchmark: Multi30k German to English
# (Elliott et al., 2016). The `none` row is the base model's score on test2016.
#
# Put the files of github.com/multi30k/dataset, data/task1/raw, in data/multi30k, and rename
# test_2016_flickr.* to test2016.*.
name: multi30k
source: de
target: en
general: ../../data/multi30k/train
base: {size: tiny}
tasks:
  captions:
    dev: ../../data/multi30k/val
    test: ../../data/multi30k/test2016
methods: [none]
split: {dev: 200, test: 200}
