"""Each model's settings, apart from its code so that they are read without importing torch."""
