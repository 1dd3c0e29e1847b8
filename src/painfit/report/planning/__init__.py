"""The reports of `painfit recover` and `painfit power`, and the picture of a design."""
