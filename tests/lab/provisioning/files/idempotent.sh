#!/bin/sh
# Usage: KEY VALUE_HASH COMMAND_HASH COMMAND FOLDER ARGUMENT...
# The mark comes first, so a command that was killed counts as done when the same attempt is replayed.
mark=$5/idempotence/$1/$3/$2/last-attempt
if grep -qsx "$CATTLE_AGENT_ATTEMPT_NUMBER" "$mark"; then
  echo "action has already been reconciled to the target hash $2 at attempt $CATTLE_AGENT_ATTEMPT_NUMBER"
  exit
fi
mkdir -p "${mark%/*}"
echo "$CATTLE_AGENT_ATTEMPT_NUMBER" >"$mark"
program=$4
shift 5
exec "$program" "$@"
