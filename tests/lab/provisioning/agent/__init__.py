"""The stand-in for rancher-system-agent. It is copied to the hosts, so it imports only the standard library."""
