"""What every layer uses: stacks of images, labels, checks, progress, threads and the estimator protocol."""
