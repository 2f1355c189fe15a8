#!/bin/sh -e
# Makes a container fit for a kubelet, then becomes systemd.

legacy=
if [ ! -e /sys/fs/cgroup/cgroup.controllers ]; then
  # nspawn mounts the v1 controllers read-only. The cgroup namespace roots them at this host's own subtree.
  for controller in /sys/fs/cgroup/*; do
    [ -L "$controller" ] || mount -o remount,bind,rw "$controller"
  done
  legacy="systemd.unified_cgroup_hierarchy=0 SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1"
fi

# The kubelet insists on these machine-wide values. It gets plain files, and /proc/sys stays read-only.
mkdir -p /run/lab-sysctl
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  file=/run/lab-sysctl/$(basename "${setting%=*}")
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done

# Network settings belong to this host's own namespace.
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,rw /proc/sys/net
echo 1 >/proc/sys/net/ipv4/ip_forward

mount --make-rshared /
exec /usr/lib/systemd/systemd $legacy
