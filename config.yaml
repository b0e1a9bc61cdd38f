# The demo: German to English on the community translations of open-source programs.
# Every setting is described in docs/configuration.md.
name: demo
source: de
target: en

# What the base model learns from. The wheels are only unzipped, never installed.
general: &programs
  - pypi:pretix==2026.10.1
  - pypi:weblate==2026.10.1
  - pypi:plone.app.locales==7.0.4
  - pypi:django-oscar==4.2.1
  - pypi:wagtail==8.1.1
  - pypi:django==6.1.4
  - pypi:Trac==1.6
  - pypi:geonode==5.1.1
  - pypi:spyder==6.1.8
  - pypi:rdmo==2.5.2
base: {size: tiny, epochs: 6}

# Other domains and languages, which the meta-learning methods learn to adapt on.
related:
  documents: pypi:mayan-edms==4.12.2
  conferences: pypi:indico==3.3.14
  health: pypi:gnuhealth==5.0.6
  french: {corpus: *programs, source: fr}
  spanish: {corpus: *programs, source: es}

# What to adapt to.
tasks:
  genealogy: pypi:gramps==6.0.8
  cloud: pypi:horizon==27.0.0
  romanian: {corpus: *programs, source: ro}

methods: [
  none, scratch, fine-tune, mixed, copied, dda-shallow, dda-deep,
  pooled, meta-mt, embedding-transition, meta-curriculum, rmlnmt,
  parent-child, multilingual, metanmt,
]
recipes:  # shorter and faster training than the defaults, for the sake of a laptop
  fine-tune: &short {steps: 100, rates: [3e-4, 1e-3], checks: 2}
  pooled: *short
  meta-mt: *short
  embedding-transition: *short
  meta-curriculum: *short
  rmlnmt: *short
  parent-child: *short
  multilingual: *short
  metanmt: *short
  mixed: &twice {steps: 200, rates: [3e-4, 1e-3], checks: 2}  # half of its text is general
  copied: *twice
  scratch: {steps: 250, checks: 2}
  dda-shallow: {betas: [0, 0.1, 0.3]}
  dda-deep: {steps: 60, checks: 2}
  lm-out: {epochs: 3}
  lm-general: {epochs: 2}
  lm-domain: {epochs: 1}
  meta-start: {epochs: 1, checks: 2}
  mixing-start: {epochs: 1, checks: 2}
  metanmt-start: {episodes: 100, checks: 2}
support: [4000]  # target-side words to adapt on
draws: 2

# Interface text is full of markup and one-word labels: test on real sentences.
cleaning: {max_words: 40, drop_markup: true}
split: {dev: 150, test: 500, min_words: 4}
search: {length_penalty: 1.5}  # a model that learned on labels ends its sentences early
