# Usage: sh story.sh ROOT. Puts systemctl through its paces on the host whose root is ROOT (empty on a real one).
# story.txt is what real systemd prints, and the stand-in must print the same.
root=$1
units=$root/etc/systemd/system
state="-p ActiveState,SubState"

say() {
  echo "\$ systemctl $*"
  { systemctl "$@" 2>&1; echo "exit $?"; } | sed -E "s#${root:-^$}##g; s/(MainPID=)[1-9][0-9]*/\1N/; s/ start_time=.* }/ ... }/"
}
reach() {
  for _ in $(seq 200); do
    [ "$(systemctl show --value -p SubState "$1")" = "$2" ] && return
    sleep 0.05
  done
  echo "$1 never reached $2"
}
unit() {
  name=$1
  shift
  printf '%s\n' '[Install]' WantedBy=multi-user.target '[Service]' "$@" >"$units/$name.service"
  systemctl --quiet enable "$name"
}

echo "# Properties"
echo 'TIME=600' >"$root/etc/story.env"
unit plain 'Environment=A=1 "B=two words"' "EnvironmentFile=$root/etc/story.env" "EnvironmentFile=-$root/etc/none" \
  'ExecStart=/bin/sleep \' '  $TIME ${A}' WorkingDirectory=/tmp Restart=always RestartSec=1
all=Id,LoadState,ActiveState,SubState,MainPID,UnitFileState,ExecStart,Environment,EnvironmentFiles,User
say show plain absent --property=$all,WorkingDirectory,DropInPaths
say show -p UnitPath
say start plain
say show plain $state -p MainPID
tr '\0' ' ' <"/proc/$(systemctl show --value -p MainPID plain)/cmdline" | sed 's/ $/\n/'
say is-active plain

echo "# Unknown units"
for verb in start stop restart kill reset-failed is-active is-enabled; do say $verb absent; done

echo "# A drop-in counts only after a reload"
mkdir "$units/plain.service.d"
printf '[Unit]\nAssertPathExists=!%s\n' "$root/etc/story.env" >"$units/plain.service.d/fence.conf"
say show plain -p DropInPaths
say restart plain
say daemon-reload
say show plain $state -p DropInPaths

echo "# An assertion and Restart="
say kill --signal=KILL plain
reach plain auto-restart
say show plain $state -p MainPID
sleep 2
say show plain $state

echo "# An assertion and start"
say stop plain
say start plain
say start --no-block plain
say restart plain
say show plain $state
say is-active plain
say kill --signal=KILL plain
rm -r "$units/plain.service.d"
say daemon-reload
say start plain

echo "# Stopping cancels a restart"
say kill --signal=SIGKILL plain
reach plain auto-restart
say stop plain
say show plain $state
say disable --quiet plain
say is-enabled plain

echo "# Restart=on-failure"
unit once 'ExecStart=/bin/sleep 600' Restart=on-failure
say start once
say kill once
reach once dead
say show once $state

echo "# Type=notify"
unit silent Type=notify 'ExecStart=/bin/sleep 600' TimeoutStartSec=2
say start --no-block silent
reach silent start
say is-active silent
say start silent
say show silent $state
say reset-failed silent
say show silent $state
say start --no-block silent
reach silent start
say stop silent
say show silent $state
unit broken Type=notify ExecStart=/bin/false Restart=always
say start broken
reach broken failed
say is-active broken

echo "# A service that ignores SIGTERM"
unit deaf 'ExecStart=/usr/bin/env --ignore-signal=TERM /bin/sleep 600' Restart=always
say start deaf
sleep 0.5
say stop --no-block deaf
reach deaf stop-sigterm
say is-active deaf
say kill --signal=KILL deaf
reach deaf failed
say show deaf $state -p MainPID
