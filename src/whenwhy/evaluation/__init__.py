"""Scores for explanations."""
