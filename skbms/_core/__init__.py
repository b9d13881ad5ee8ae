"""The numerical engine: arrays in, arrays out, and no scikit-learn."""
