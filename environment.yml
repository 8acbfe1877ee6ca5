# The libraries come by pip, from pyproject.toml: conda-forge lacks Snakemake, and its older
# MLflow cannot open a database that a newer one made.
name: agt
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      - --editable .
