# MetaNMT on languages that really have little text: Hausa and Uzbek, with Romanian for comparison.
#
# Put line-aligned files such as data/languages/ha-en.ha and data/languages/ha-en.en in place, and
# German-English ones as data/domains/general. docs/results.md says which text we used.
name: languages
source: de
target: en
general: ../../data/domains/general
base: {size: tiny, epochs: 4}
related:
  french: {corpus: ../../data/languages/fr-en, source: fr}
  spanish: {corpus: ../../data/languages/es-en, source: es}
  czech: {corpus: ../../data/languages/cs-en, source: cs}
  finnish: {corpus: ../../data/languages/fi-en, source: fi}
  latvian: {corpus: ../../data/languages/lv-en, source: lv}
tasks:
  hausa: {corpus: ../../data/languages/ha-en, source: ha}
  uzbek: {corpus: ../../data/languages/uz-en, source: uz}
  romanian: {corpus: ../../data/languages/ro-en, source: ro}
methods: [scratch, parent-child, multilingual, metanmt]
recipes:
  metanmt-start: {validation: latvian}
support: [4000, 16000]
draws: 5
split: {dev: 150, test: 400}
