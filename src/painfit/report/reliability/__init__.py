"""The report of `painfit reliability`."""
