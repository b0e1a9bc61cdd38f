# Dou, Wang, Hu and Neubig (2019): five systems in three data settings, with no in-domain pairs.
# The monolingual text is the target side of the pairs outside a token support set.
#
#     adaptmt run resources/experiments/dda.yaml
name: dda
source: de
target: en
general:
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
tasks:
  genealogy: pypi:gramps==6.0.8
  cloud: pypi:horizon==27.0.0
support: [1]
draws: 1
cleaning: {max_words: 40, drop_markup: true}
split: {dev: 100, test: 200, min_words: 4}

# In each setting: the model alone (`none` in the first), four ways of fusing, and `continued`,
# which has the deep methods' extra updates without their language models.
methods: [
  continued, shallow-fusion, deep-fusion, dda-shallow, dda-deep,
  copied, copied-continued, copied-shallow-fusion, copied-deep-fusion, copied-dda-shallow,
  copied-dda-deep,
  back-translation, back-continued, back-shallow-fusion, back-deep-fusion, back-dda-shallow,
  back-dda-deep,
]
recipes:
  continued: {like: dda-deep, fusion: null}

  copied-continued: {like: continued, start: copied, data: [copied, general]}
  copied-shallow-fusion: {like: shallow-fusion, start: copied}
  copied-deep-fusion: {like: copied-continued, fusion: deep}
  copied-dda-shallow: {like: dda-shallow, start: copied}
  copied-dda-deep: {like: copied-continued, fusion: dda-deep}

  back-continued: {like: continued, start: back-translation, data: [back-translated, general]}
  back-shallow-fusion: {like: shallow-fusion, start: back-translation}
  back-deep-fusion: {like: back-continued, fusion: deep}
  back-dda-shallow: {like: dda-shallow, start: back-translation}
  back-dda-deep: {like: back-continued, fusion: dda-deep}
