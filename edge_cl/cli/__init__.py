"""The command line: thin fronts over the Python API."""
