"""The classes and the machines that the paths of recordings and images stand for."""
