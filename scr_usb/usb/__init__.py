"""Everything that touches semilearn."""
