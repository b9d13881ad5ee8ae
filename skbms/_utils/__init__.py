"""Plumbing that the rest shares: checks, size limits, joblib, caching and printed tables."""
