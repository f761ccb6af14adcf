"""Fast sampling from a transformers LLM on a CPU."""
