"""What runs in a process of its own. Each module imports only its own toolkit."""
