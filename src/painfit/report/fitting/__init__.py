"""The sections of the report of `painfit fit`, each with its figures."""
