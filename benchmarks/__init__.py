"""Speed and memory targets, as ratios within one run. See docs/speed.md."""
