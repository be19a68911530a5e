"""The checks of scripts/check_interop.py, one module for each kind of file or of fault."""
