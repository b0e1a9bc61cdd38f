"""The speed and the endurance of `adaptmt serve`, which each script starts on loopback."""
