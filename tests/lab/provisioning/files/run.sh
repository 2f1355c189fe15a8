#!/bin/sh
# The installer image. Only a new stamp starts the service: under the old one, a stopped service stays stopped.
set -e
cp version /etc/lab-supervisor/version
stamp=$RKE2_DATA_DIR/system-agent-installer/rke2_restart_stamp
[ -n "$RESTART_STAMP" ] && [ "$RESTART_STAMP" != "$(cat "$stamp")" ] || exit 0
mkdir -p "${stamp%/*}"
echo "$RESTART_STAMP" >"$stamp"
systemctl --no-block restart "rke2-${INSTALL_RKE2_EXEC:-server}"
