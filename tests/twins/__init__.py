"""Holds what wbtrace predicts from one trace against what the real server then does."""
