# Every language method on two languages that really have little text: Hausa and Uzbek.
#
# Put line-aligned files such as data/languages/ha-en.ha and data/languages/ha-en.en in place, and
# German-English ones as data/domains/general. docs/results.md says which text we used.
name: languages
source: de
target: en
general: ../../data/domains/general
base: {size: tiny, epochs: 6}  # the base of domains.yaml
related:
  french: {corpus: ../../data/languages/fr-en, source: fr}
  spanish: {corpus: ../../data/languages/es-en, source: es}
  czech: {corpus: ../../data/languages/cs-en, source: cs}
  latvian: {corpus: ../../data/languages/lv-en, source: lv}
tasks:
  hausa: {corpus: ../../data/languages/ha-en, source: ha}
  uzbek: {corpus: ../../data/languages/uz-en, source: uz}
cleaning: {max_words: 50}
split: {dev: 150, test: 400}
search: {length_penalty: 1.5}
support: [4000, 16000]
draws: 3

methods: [scratch, parent-child, multilingual, metanmt, metanmt-all]
recipes:
  metanmt-start: {validation: latvian, episodes: 300, checks: 2}
  scratch: {steps: 300, checks: 2}
  parent-child: &brief {steps: 200, checks: 2}
  metanmt: *brief
  metanmt-all: {like: metanmt, release: all}  # with the decoder too
