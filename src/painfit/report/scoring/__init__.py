"""The reports of `painfit score` and `painfit subgroups`."""
