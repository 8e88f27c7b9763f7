"""The user's own parts, named as `package.module:Name` or `path/file.py:Name`."""
