"""Generic file I/O: atomic writes, JSON, TOML and checksums."""
