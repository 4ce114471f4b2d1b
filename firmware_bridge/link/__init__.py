"""The push link: authentic requests and replies over a serial line or TCP."""
