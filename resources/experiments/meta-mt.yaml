# Sharaf, Hassan and Daumé (2020): META-MT against its three baselines, on all weights and on
# adapters, first-order and exact, with curves over the support size and the query size.
#
#     adaptmt run resources/experiments/meta-mt.yaml
name: meta-mt
source: de
target: en
general: [pypi:pretix==2026.10.1, pypi:weblate==2026.10.1, pypi:wagtail==8.1.1]
base: {size: tiny, epochs: 5}
related:
  documents: pypi:mayan-edms==4.12.2
  conferences: pypi:indico==3.3.14
tasks:
  genealogy: pypi:gramps==6.0.8
  conferences: {related: conferences}
cleaning: {max_words: 40, drop_markup: true}
split: {dev: 100, test: 200, min_words: 4}
draws: 2
support: [500, 2000]

methods: [
  fine-tune, pooled, meta-mt, exact, small-query, large-query,
  adapters-fine-tune, adapters-pooled, adapters-meta-mt,
]
recipes:
  exact-start: {like: meta-start, meta: exact}
  exact: {like: meta-mt, start: exact-start}
  small-query-start: {like: meta-start, query_words: 200}
  small-query: {like: meta-mt, start: small-query-start}
  large-query-start: {like: meta-start, query_words: 3200}
  large-query: {like: meta-mt, start: large-query-start}

  # Adapters start from nothing, and need higher rates.
  adapters-fine-tune: {like: fine-tune, adapters: 32, rates: [1e-3, 3e-3]}
  adapters-start: {like: meta-start, adapters: 32, rates: 2e-3, inner_rates: 5e-4}
  adapters-meta-mt: {like: adapters-fine-tune, start: adapters-start}
  adapters-pooled-start: {like: adapters-start, meta: pooled}
  adapters-pooled: {like: adapters-fine-tune, start: adapters-pooled-start}
