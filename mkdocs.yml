site_name: fastresample
use_directory_urls: false # So that site/index.html works without a server.
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/api/generate.py]
watch: [fastresample]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

markdown_extensions:
  - attr_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - autorefs
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            inherited_members: true
            members_order: source
            separate_signature: true
            show_attribute_values: false
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - Overview: index.md
      - from-scikit-learn.md
  - Estimate a score:
      - evaluate.md
      - splitters.md
      - metrics.md
      - recipes.md
      - bootstrap.md
  - Get an interval or a test:
      - intervals.md
      - coverage.md
      - permutation-tests.md
      - fixed-predictions.md
  - Choose a model:
      - tuning.md
      - benchmark-suites.md
  - Study a method:
      - simulation.md
      - bias-variance.md
  - Resume, distribute, save or draw:
      - long-runs.md
      - plots.md
  - Know what runs fast:
      - fast-paths.md
      - pipelines.md
      - linear-paths.md
      - kernel-paths.md
      - tree-paths.md
      - performance.md
  - Background:
      - architecture.md
  - API reference:
      - Overview: api.md # The hook adds the generated pages.
