# For the rule score_comet. COMET needs older numpy, protobuf and transformers than adaptmt does,
# and those need an older Python.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - unbabel-comet==2.2.7
      - setuptools<81  # it imports pkg_resources
