"""The `showonce …` commands: parse, call, print."""
