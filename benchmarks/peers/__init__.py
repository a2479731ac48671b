"""Other libraries doing the kernels' jobs, each as fast as a competent user would make it."""
