# The libraries come by pip, at the tested versions: conda-forge lacks Snakemake, and its older
# MLflow cannot open a database that a newer one made.
name: agt
channels: [conda-forge]
dependencies:
  - python=3.14
  - pip
  - pip:
      - --constraint requirements.txt
      - --editable .
