site_name: gnnx
site_description: Graph neural networks that see more than 1-WL
site_dir: build/site
use_directory_urls: false # so that the pages also open from disk
hooks: [scripts/manual_hooks.py]
watch: [README.md, CHANGELOG.md, gnnx, kernels/gnnx_kernels]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
extra_css: [manual.css]

markdown_extensions:
  - toc: {permalink: true, toc_depth: 3}
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.escapeall

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., kernels]
          options:
            extensions: [scripts/manual_hooks.py]
            docstring_style: numpy
            docstring_section_style: list
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            inherited_members: true
            separate_signature: true
            line_length: 90
            filters: ["!^_"]

nav:
  - Start:
      - Overview: index.md
      - Installing: installing.md
      - Notebooks: notebooks.md
  - Kernels:
      - Kernels: kernels.md
      - Transforms: transforms.md
      - Graph files: files.md
      - GPU: gpu.md
  - Data:
      - Data sets: data.md
      - Your own data: own-data.md
      - Tasks: tasks.md
  - Training:
      - Training: training.md
      - Links by least squares: links.md
      - Experiments: experiments.md
      - Neighbour sampling: sampling.md
      - Training on a GPU: gpu-training.md
      - Several processes: distributed.md
  - Models:
      - Models: models.md
      - Layers and ops: layers.md
      - P-GNN: pgnn.md
      - ID-GNN: idgnn.md
      - RWNN: rwnn.md
      - Expressiveness: expressiveness.md
  - Robustness:
      - Attacks: attacks.md
      - Pre-training: pretraining.md
      - Encoders under attack: robustness.md
  - Measurements:
      - Results: results.md
      - Times: times.md
      - Benchmarks: benchmarks.md
  - Reference:
      - Command line: cli.md
      - Python API:
          - Overview: api.md
          - api/gnnx.train.md
          - api/gnnx.data.md
          - api/gnnx.nn.md
          - api/gnnx.models.md
          - api/gnnx_kernels.md
          - api/gnnx.transforms.md
          - api/gnnx.transforms.encodings.md
          - api/gnnx.precompute.md
          - api/gnnx.expressiveness.md
          - api/gnnx.robust.attack.md
          - api/gnnx.robust.contrastive.md
          - api/gnnx.ops.md
          - api/gnnx.structure.md
      - Changelog: changelog.md
  - Development:
      - Architecture: architecture.md
      - Extending gnnx: extending.md
      - Checks and releases: development.md
