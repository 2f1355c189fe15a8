"""A stand-in for systemd on the loopback hosts. Standard library only, Python 3.9.

Like the real one it has two halves: `manager` runs once per host and owns the services, and `systemctl` asks it.
So services outlive whoever started them, and inherit nothing from that caller.
"""
