"""Whole incidents and calm runs on the real kernel, each with the answer that it must get. scripts/outcomes runs them."""
