# Snakemake loads this by itself.
rerun-triggers: [mtime] # a ticket's time says whether settings, code or data changed
max-inventory-time: 0 # tickets are written during planning, so folder listings cannot be cached
rerun-incomplete: true
keep-going: true
scheduler: greedy
quiet: [host] # without the banner, so that a message about the data stands out
