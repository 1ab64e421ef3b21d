"""The families of the suite, one folder each. Nothing outside a folder knows what is in it."""
