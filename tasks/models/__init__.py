"""The models, their kernels and the one ranker. Arrays in, arrays out."""
