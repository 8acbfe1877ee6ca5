# Snakemake loads this by itself.
rerun-incomplete: true
keep-going: true
scheduler: greedy
max-checksum-file-size: 4GB # so that a copy of model.pt, which has a new date, counts as the same
max-inventory-time: 0 # snapshots are written during planning, so folder listings cannot be cached
nolock: true # agt locks its own runs: Snakemake's locks outlive a kill, and it clears everyone's
quiet: [host] # without the banner, so that a message about the data stands out
