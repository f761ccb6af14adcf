"""Config in, result out: the adapter to USB, its hooks and the optimiser."""
