"""Decoders made of scikit-learn's clusterers."""
