#!/usr/bin/env bash
# Runs Slurm on every node of the running testbed, as you, until `railyard down`.
#
#   railyard up superpod --set fabric.nodes=8 --private-tmp
#   examples/slurm-cluster.sh FOLDER
#   SLURM_CONF=$PWD/FOLDER/slurm.conf railyard exec node0001 -- sinfo
#
# FOLDER is made, and holds the configuration, the state and the logs. The first node is also the controller.
set -euo pipefail
PATH=$PATH:/usr/sbin

readonly patience_seconds=60

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# start NODE LOG COMMAND...
start() {
    setsid railyard exec "$1" -- "${@:3}" >"$2" 2>&1 </dev/null &
}

# await WHAT COMMAND...
await() {
    until "${@:2}"; do
        ((SECONDS < patience_seconds)) || fail "$1: $(grep -E 'fatal|error|railyard:' ./*.log | tail)"
        sleep 0.1
    done
}

all_are_idle() {
    [[ $(railyard exec "$controller" -- sinfo --noheader --format '%t %D') == "idle ${#nodes[@]}" ]]
}

(($# == 1)) || fail "usage: ${0##*/} FOLDER"
for program in slurmctld slurmd srun; do
    command -v $program >/dev/null || fail "there is no $program; install slurmctld, slurmd and slurm-client"
done
topology=$(railyard topology --format slurm)
controller=$(railyard topology --format json | jq -r '.nodes[0].name')
[[ $(railyard exec "$controller" -- stat -c %d /tmp) != "$(stat -c %d /tmp)" ]] ||
    fail "nodes that share /tmp take each other's PMIx files; start the testbed with --private-tmp"
mkdir -- "$1"
cd -- "$1"
[[ $PWD != *[[:space:]%#]* ]] || fail "Slurm's configuration cannot hold the name $PWD"
mkdir state
echo "$topology" >topology.conf
node_list=$(sed -n 's/.* Nodes=//p' topology.conf | paste -sd,)

# Only the testbed's nodes can reach these daemons, so they authenticate nobody. Control groups need root.
export SLURM_CONF=$PWD/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=railyard
SlurmctldHost=$controller
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
StateSaveLocation=$PWD/state
SlurmctldPidFile=/tmp/slurmctld.pid
SlurmdPidFile=/tmp/slurmd.pid
SlurmdSpoolDir=/tmp/slurmd
SlurmdParameters=config_overrides
ReturnToService=2
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
TopologyPlugin=topology/tree
NodeName=$node_list CPUs=8
PartitionName=all Nodes=ALL Default=YES State=UP
END
mapfile -t nodes < <(scontrol show hostnames "$node_list")

start "$controller" slurmctld.log slurmctld -D -c -i
await "slurmctld did not start" grep -qs 'Running as primary' slurmctld.log
for node in "${nodes[@]}"; do
    start "$node" "$node.log" slurmd -D
done
await "some nodes did not register" all_are_idle
