"""The two papers' analyses that go beyond fitting."""
