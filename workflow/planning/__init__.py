"""What the Snakefile asks about the data and the settings. It holds no part of the graph."""
