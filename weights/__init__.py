"""Shipped weights, each with its recipe."""
