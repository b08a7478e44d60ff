"""The shard reader, and a module per sample type."""
