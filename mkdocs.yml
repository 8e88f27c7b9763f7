site_name: emcom
site_dir: site
exclude_docs: "*.py"
theme:
  name: readthedocs
  highlightjs: false
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Tutorial: index.md
  - Training:
      - training.md
      - tables.md
      - pictures.md
      - populations.md
      - extending.md
  - Games:
      - games.md
      - referential.md
      - cooperation.md
      - dialogues.md
      - cost-of-talk.md
      - hanabi.md
      - grounded.md
  - Languages:
      - probing.md
      - metrics.md
      - corpora.md
  - Experiments:
      - sweeps.md
      - clusters.md
      - libraries.md
      - egg.md
  - Evidence:
      - results.md
      - benchmarks.md
  - Reference:
      - reference.md
      - run-folder.md
      - architecture.md
