"""Feature shards: their format, their recipe, and where they are kept."""
