"""The only code that knows the formats of earlier releases."""
