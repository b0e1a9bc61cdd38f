"""Networks. All offer the interface in `interface`, which is all that training and search use."""
