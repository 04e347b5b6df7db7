"""Random PyTorch programs, compared with eager PyTorch on the CPU."""
