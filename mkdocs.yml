site_name: whenwhy
site_description: Explain any time-series model, and check each explanation against it.
site_dir: build/site
use_directory_urls: false # so that the built site opens from the disk

theme:
  name: material
  font: false # no request leaves the site
  palette:
    primary: white
    accent: deep orange
  icon:
    logo: material/chart-timeline-variant
  features: [content.code.copy, navigation.footer, navigation.sections]
extra_css: [style.css]

nav:
  - Start: index.md
  - Guides:
      - choosing.md
      - data.md
      - models.md
      - report.md
      - attribution.md
      - counterfactuals.md
      - rules.md
      - forecasting.md
      - readable.md
      - evaluation.md
      - trust.md
      - app.md
      - scale.md
  - Reference:
      - reference/methods.md
      - reference/models.md
      - reference/api.md
      - reference/commands.md
      - formats.md
  - Project:
      - Performance:
          - Overview: performance.md
          - Every row: performance/everything.md
          - Attribution: performance/attribution.md
          - Counterfactuals: performance/counterfactuals.md
          - LASTS: performance/lasts.md
          - Rules: performance/rules.md
          - The plot student: performance/student.md
          - Inside a network: performance/internals.md
          - Auto and the metrics: performance/evaluation.md
          - Trust: performance/trust.md
          - Reading files: performance/files.md
          - Keras and large jobs: performance/scale.md
          - The report: performance/report.md
          - Reference networks: performance/accuracy.md
          - Words and shapelets: performance/patterns.md
          - Fuzzy rules: performance/fuzzy.md
          - Attention: performance/attention.md
          - Forecasters: performance/forecasting.md
      - architecture.md
      - changelog.md

hooks: [docs/hooks/pages.py]
exclude_docs: hooks/
watch: [README.md, CHANGELOG.md]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - md_in_html
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/hooks/joined_names.py]
            heading_level: 3
            show_labels: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            line_length: 1000 # the page wraps them
            docstring_section_style: list
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }
