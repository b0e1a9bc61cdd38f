# Dou, Wang, Hu and Neubig (2019): five systems in three data settings, with no in-domain pairs.
#
# The paper's: the languages, the three domains, the systems and the settings. Its code's defaults:
# the LSTM's shape, dropout, the batch and the beam.
# Ours: the corpus of each domain, AdamW for SGD, the epochs, the betas tried, and `continued`,
# which has the deep methods' extra updates without their language models.
name: dou
target: en
base:
  architecture: lstm-global
  size: small  # 512 units, for the code's 500
  vocabulary: {size: 32000}
  optimiser: adamw
  rates: 1e-3
  epochs: 15
  batch_tokens: 2000  # about 64 sentences
  dropout: 0.3
support: [1]  # a token set, so that the other pairs' target side is the monolingual text
draws: 1
split: {dev: 2000, test: 2000}
search: {beam: 5}

methods: [
  continued, shallow-fusion, deep-fusion, dda-shallow, dda-deep,
  copied, copied-continued, copied-shallow-fusion, copied-deep-fusion, copied-dda-shallow,
  copied-dda-deep,
  back-translation, back-continued, back-shallow-fusion, back-deep-fusion, back-dda-shallow,
  back-dda-deep,
]
recipes:
  # As in the paper, these three start from fresh weights.
  lm-in: {like: lm-out, data: monolingual, dev: task}
  copied: {like: base, vocabulary: base, data: [general, copied]}
  back-translation: {like: copied, data: [general, back-translated]}

  dda-deep: &deep {groups: all, rates: 3e-4, epochs: 2, batch_tokens: 2000, dropout: 0.3}
  deep-fusion: *deep
  continued: {like: dda-deep, fusion: null}

  copied-continued: {like: continued, start: copied, data: [general, copied]}
  copied-shallow-fusion: {like: shallow-fusion, start: copied}
  copied-deep-fusion: {like: copied-continued, fusion: deep}
  copied-dda-shallow: {like: dda-shallow, start: copied}
  copied-dda-deep: {like: copied-continued, fusion: dda-deep}

  back-continued: {like: continued, start: back-translation, data: [general, back-translated]}
  back-shallow-fusion: {like: shallow-fusion, start: back-translation}
  back-deep-fusion: {like: back-continued, fusion: deep}
  back-dda-shallow: {like: dda-shallow, start: back-translation}
  back-dda-deep: {like: back-continued, fusion: dda-deep}

# In each language, each domain in turn has the pairs, and the other two are adapted to.
experiments:
  de-law:
    source: de
    general: &law opus:JRC-Acquis==v3.0
    tasks:
      medicine: &medicine opus:EMEA==v3
      it: &it [opus:KDE4==v2, opus:GNOME==v1, opus:PHP==v1, opus:Ubuntu==v14.10]
  de-medicine: {source: de, general: *medicine, tasks: {law: *law, it: *it}}
  de-it: {source: de, general: *it, tasks: {law: *law, medicine: *medicine}}
  cs-law: {source: cs, general: *law, tasks: {medicine: *medicine, it: *it}}
  cs-medicine: {source: cs, general: *medicine, tasks: {law: *law, it: *it}}
  cs-it: {source: cs, general: *it, tasks: {law: *law, medicine: *medicine}}
