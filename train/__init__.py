"""From feature shards to a model, and from a model to detections."""
