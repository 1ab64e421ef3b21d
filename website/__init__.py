"""Builds the manual as a static site: `make docs`."""
