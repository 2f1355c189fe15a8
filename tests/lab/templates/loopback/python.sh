#!/bin/sh
# Ansible's interpreter on this host. Whatever it starts finds the host's own tools first.
export LIFEBOAT_HOST_ROOT=@{root}
export HOME="$LIFEBOAT_HOST_ROOT/root" PATH="$LIFEBOAT_HOST_ROOT/bin:$PATH"
# For a playbook that read the inventory before the power went off.
[ -d "$LIFEBOAT_HOST_ROOT/run/systemd" ] || { echo "this host is powered off" >&2; exit 255; }
# A real host inherits neither. They make Python compile its library at every start, and read a module byte by byte.
unset PYTHONDONTWRITEBYTECODE PYTHONUNBUFFERED
default=@{python}
exec "${LIFEBOAT_HOST_PYTHON:-$default}" "$@@"
