"""Scene sampling and rendering into shards."""
