site_name: bmdp-gym
site_description: Block MDPs with exact ground truth, and agents that explore them from rich observations
site_dir: build/site
use_directory_urls: false  # so that the built pages open from disk, and <img> paths are those of the sources
strict: true
exclude_docs: measure/
not_in_nav: images/
extra_css: [site.css]

theme:
  name: readthedocs
  highlightjs: false  # it comes from a CDN
  navigation_depth: 3

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: true
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]
            docstring_section_style: list
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false
              # One entry may cover several arguments. tests/test_reference.py checks their names.
              warn_unknown_params: false
              warn_missing_types: false

nav:
  - Start:
      - index.md
      - tutorial.md
  - Environments:
      - environments.md
      - custom-tasks.md
  - Agents:
      - agent.md
      - memory.md
      - model.md
      - logged-data.md
      - deep-agents.md
      - own-parts.md
      - cli.md
  - Comparing:
      - diagnostics.md
      - benchmark.md
      - scorecard.md
      - baselines.md
  - Methods and results:
      - method.md
      - learner.md
      - mixtures.md
      - results.md
      - paper.md
  - Reference:
      - Environments: reference/environments.md
      - Tasks: reference/tasks.md
      - Emissions: reference/emissions.md
      - Agents: reference/agents.md
      - Decoders and learners: reference/parts.md
      - Benchmarks and diagnostics: reference/benchmark.md
  - Project:
      - contributing.md
      - citing.md
      - upgrading.md
