"""Hardware protocols and safety."""
