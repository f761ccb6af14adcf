"""The rewrite engine: prompt, back end, parser, filters and cache."""
