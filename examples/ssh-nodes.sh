#!/usr/bin/env bash
# Runs OpenSSH's server on nodes of the running testbed, as you, until `railyard down`.
#
#   examples/ssh-nodes.sh FOLDER NODE...
#   ssh -F FOLDER/config NODE ibv_devinfo
#
# FOLDER is made, and holds new keys, the configuration and the logs. Nothing listens on the host.
set -euo pipefail

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

(($# >= 2)) || fail "usage: ${0##*/} FOLDER NODE..."
sshd=$(PATH=$PATH:/usr/sbin command -v sshd) || fail "there is no sshd; install openssh-server"
railyard=$(command -v railyard) || fail "railyard is not on PATH"
mkdir -m 700 -- "$1"
cd -- "$1"
shift
[[ $PWD$railyard != *[\"\'%\\$]* ]] || fail "ssh's configuration cannot hold the name $PWD or $railyard"

ssh-keygen -q -t ed25519 -N '' -f host_key
ssh-keygen -q -t ed25519 -N '' -f key
echo "railyard-node $(<host_key.pub)" >known_hosts

# On a node other users' folders seem to be nobody's, which StrictModes would refuse.
cat >sshd_config <<END
HostKey "$PWD/host_key"
AuthorizedKeysFile "$PWD/key.pub"
AuthenticationMethods publickey
StrictModes no
PidFile none
END

# The host has no route to a node, so from there ssh starts a server for each connection.
cat >config <<END
Host $*
    IdentityFile "$PWD/key"
    IdentitiesOnly yes
    HostKeyAlias railyard-node
    UserKnownHostsFile "$PWD/known_hosts"
Match originalhost $(IFS=, && echo "$*") !exec "test -e /etc/.railyard"
    ProxyCommand "$railyard" exec %h -- "$sshd" -i -f "$PWD/sshd_config" -E "$PWD/%h.log"
END

for node; do
    # sshd would give each terminal to the group tty, which you are not in. This /etc/group is the node's own.
    railyard exec "$node" -- sed -i /^tty:/d /etc/group
    setsid railyard exec "$node" -- "$sshd" -D -e -f "$PWD/sshd_config" >>"$node.log" 2>&1 </dev/null &
done
for node; do
    until grep -qs 'Server listening' "$node.log"; do
        ((SECONDS < 30)) || fail "sshd did not start on $node: $(<"$node.log")"
        sleep 0.05
    done
done
