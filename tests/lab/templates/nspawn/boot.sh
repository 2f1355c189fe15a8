# Runs in a mount namespace of its own, so these mounts disappear with the host.
folder=@{folder}
echo $$ >"$folder/pid"
for procs in @{cgroups}; do echo $$ >"$procs"; done
# With an index, the kernel would refuse an upper layer that is a copy of another.
mount -t overlay overlay -o index=off,@{overlay} "$folder/root"
mkdir -p /run/systemd
mount -t tmpfs tmpfs /run/systemd
# --register=no and --keep-unit let nspawn run on a machine without systemd.
SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=@{unified} SYSTEMD_NSPAWN_LOCK=0 exec systemd-nspawn @{options} \
  --quiet --register=no --keep-unit --console=read-only --resolv-conf=off --timezone=off --link-journal=no \
  --capability=CAP_NET_ADMIN,CAP_IPC_LOCK,CAP_BPF --system-call-filter='@@keyring bpf' /usr/local/sbin/lab-init
