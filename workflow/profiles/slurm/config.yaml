# snakemake --profile workflow/profiles/slurm results/NAME/map.json  (docs/cluster.md)
executor: slurm
jobs: 50
latency-wait: 60
default-resources:
  mem_mb: 4000
  runtime: 60 # minutes
set-threads:
  extract: 8
  train: 4
set-resources:
  extract:
    mem_mb: 6000
    runtime: 1440
  train:
    mem_mb: 16000
    runtime: 1440
  package:
    runtime: 240
  detect:
    runtime: 240
  detect_unlabelled:
    runtime: 240
  score:
    mem_mb: 8000
  report:
    mem_mb: 8000
