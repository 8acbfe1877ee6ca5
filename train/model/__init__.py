"""The Activity Graph Transformer, in its two recipes."""
