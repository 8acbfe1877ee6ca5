"""What spans the stages: the Snakemake workflow, the command line and the Python API."""
