"""The bus protocol, and a package for each kind of bus."""
