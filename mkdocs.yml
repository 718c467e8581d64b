site_name: qexp
site_description: Find out whether a small quantum model detects faults or anomalies in your data

theme:
  name: material
  font: false # the site loads nothing from other hosts
  features: [navigation.sections, navigation.footer, toc.integrate, content.code.copy]

extra:
  polyfills: [assets/iframe-worker.js] # the offline plug-in would otherwise load this from another host

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - offline # so that site/index.html and its search also work from the disk
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [scripts/docstring_examples.py]
            docstring_style: google
            docstring_section_style: list
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false
              warn_missing_types: false
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Start:
      - What qexp is: index.md
      - tutorial.md
      - guide-engineers.md
      - guide-researchers.md
  - Bring your data:
      - your-files.md
      - formats.md
      - recordings-and-images.md
      - datasets.md
      - preprocessing.md
  - Choose a model:
      - models.md
      - time-series.md
      - own-circuits.md
      - diagnose.md
  - Run and compare:
      - running.md
      - protocols.md
      - sweeps.md
      - reports.md
      - mlflow.md
  - Use a detector:
      - Saving and using one: detectors.md
      - monitoring.md
  - Run circuits:
      - noise-and-hardware.md
      - engines.md
      - other-frameworks.md
  - See how well it does:
      - results.md
      - performance.md
  - API reference:
      - api/running.md
      - api/estimators.md
      - api/architectures.md
      - api/data.md
      - api/engines.md
      - api/frameworks.md
  - Change qexp:
      - Layout and checks: development.md
  - Appendices:
      - intervals.md
      - decisions.md
