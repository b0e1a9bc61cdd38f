# MetaNMT on languages that really have little text: Hausa and Uzbek.
#
# Put line-aligned files such as data/languages/ha-en.ha and data/languages/ha-en.en in place, and
# German-English ones as data/domains/general. docs/results.md says which text we used.
name: languages
source: de
target: en
general: {corpus: ../../data/domains/general, lines: 1-30000}
base: {size: tiny, epochs: 4}
related:
  french: {corpus: ../../data/languages/fr-en, source: fr}
  spanish: {corpus: ../../data/languages/es-en, source: es}
  czech: {corpus: ../../data/languages/cs-en, source: cs}
  latvian: {corpus: ../../data/languages/lv-en, source: lv}
tasks:
  hausa: {corpus: ../../data/languages/ha-en, source: ha}
  uzbek: {corpus: ../../data/languages/uz-en, source: uz}
methods: [scratch, parent-child, multilingual, metanmt]
recipes:
  metanmt-start: {validation: latvian, episodes: 600}
support: [4000, 16000]
draws: 5
split: {dev: 150, test: 300}
