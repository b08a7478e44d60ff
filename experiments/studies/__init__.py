"""Studies: tables whose cells come from commands that run once and are shared."""
