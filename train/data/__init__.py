"""From shards and labels to what a model is given."""
