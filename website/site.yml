# The configuration of zensical. `python -m website` completes the navigation: a page docs/FAMILY.md or docs/FAMILY-*.md
# goes under Families by itself, and any other page that is not listed here goes under More.
site_name: avr-gym
site_description: Gymnasium environments for abstract visual reasoning
use_directory_urls: false
extra_css: [site.css]

nav:
  - Start: index.md
  - Families: [gallery/index.md]
  - Environments: [actions.md, answers.md, replies.md, puzzles.md, scoring.md, data.md, limits.md]
  - Evaluation: [evaluation.md, suite.md, metrics.md, agents.md, providers.md, cost.md, reports.md, play.md, scaling.md]
  - Walk-throughs:
      - walkthroughs/compare-models.md
      - walkthroughs/do-tools-help.md
      - walkthroughs/people.md
  - Training: [training.md, ppo.md, supervised.md]
  - Frameworks:
      - integrations/inspect.md
      - integrations/verifiers.md
      - integrations/openenv.md
      - integrations/verl.md
      - integrations/mcp.md
  - Extending: [extending.md]
  - Research: [results.md, papers.md]
  - API: [api/avr_gym.md, api/tasks.md, api/answers.md, api/avr_agents.md, api/avr_training.md]

theme:
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_section_style: list
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            preload_modules: [avr_gym]
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
