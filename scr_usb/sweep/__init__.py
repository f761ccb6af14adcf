"""Many runs from one file, on Ray Tune. A sweep's only state is its run folders."""
