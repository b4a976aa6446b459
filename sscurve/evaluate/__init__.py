"""Judging models and describing data."""
