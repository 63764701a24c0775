"""The Network value, its builders, its derivatives and its file format."""
