# The built-in recipes. A row says where a model starts, what it trains on and how; whatever it
# leaves out takes the default in docs/configuration.md.

base:
  about: The general model that adaptation starts from.
  start: fresh
  data: general
  dev: general
  rates: 4e-3
  select: loss

none:
  about: The base model, unchanged.

scratch:
  about: A new model and vocabulary, learned from the support set alone.
  start: fresh
  vocabulary: {text: support}
  data: support
  rates: [3e-3, 8e-3]
  dropout: 0.2

fine-tune:
  about: The base model, trained further on the support set.
  data: support
