"""From a model's scores to the events that a user gets (docs/model.md)."""
