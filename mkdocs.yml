site_name: rfcdesign
strict: true
use_directory_urls: false # so that site/ can be read without a server
theme:
  name: readthedocs
  highlightjs: false
hooks: [docs/reference.py]
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions: [pymdownx.highlight, pymdownx.superfences]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            filters: ["!^_", "^__(call|getitem)__$", "!^(check_names|compose|recipes)$"]
            heading_level: 3
            inherited_members: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            docstring_options: { warn_missing_types: false }

nav:
  - Getting started: index.md
  - Gallery of shapes: gallery.md
  - Tutorials:
      - tutorial-design.md
      - tutorial-study.md
      - tutorial-simulator.md
  - Making problems:
      - design.md
      - variables.md
      - dependence.md
      - targets.md
      - optimum.md
      - systems.md
      - export.md
  - Sensitivity:
      - analyze.md
      - runs.md
  - Comparing optimisers:
      - studies.md
      - constrained.md
      - suite.md
  - Simulators:
      - simulators.md
      - represent.md
      - tuning.md
  - Background:
      - method.md
      - evidence.md
      - architecture.md
      - changelog.md
  - Reference:
      - reference/python.md
      - reference/commands.md
      - files.md
      - format.md
