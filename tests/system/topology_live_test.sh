#!/usr/bin/env bash
# `railyard topology` on a testbed with instances.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

# create_cluster NAME: prints its id.
create_cluster() {
    railyard nebius compute gpu-cluster create --name "$1" --infiniband-fabric fabric-3 --format json | jq -r .metadata.id
}

# create_instance NAME CLUSTER [OPTION...]: prints its id.
create_instance() {
    local subnet
    subnet=$(railyard nebius vpc subnet list --format json | jq -r '.items[0].metadata.id')
    railyard nebius compute instance create --name "$1" --gpu-cluster-id "$2" "${@:3}" \
        --resources-platform gpu-h100-sxm --resources-preset 8gpu-128vcpu-1600gb \
        --boot-disk-attach-mode READ_WRITE --boot-disk-managed-disk-name "$1-boot" \
        --boot-disk-managed-disk-type NETWORK_SSD --boot-disk-managed-disk-size-gibibytes 64 \
        --network-interfaces "[{\"name\": \"eth0\", \"subnet_id\": \"$subnet\", \"ip_address\": {}}]" \
        --format json | jq -r .metadata.id
}

test_running_instances_stand_for_the_nodes() {
    local train other first second
    expect_exit 0 railyard up nebius --listen 127.0.0.1:0
    train=$(create_cluster train)
    other=$(create_cluster other)
    first=$(create_instance worker-1 "$train")
    second=$(create_instance second "$train" --hostname worker-2)
    create_instance lone "$other" >/dev/null

    expect_exit 0 railyard topology --format slurm
    expect_text out "lone"
    expect_text err "--cluster ID"
    expect_exit 0 railyard topology --format slurm --cluster "$train"
    diff out - <<'CONF'
# Switch configuration
SwitchName=nebius Switches=pod01
SwitchName=pod01 Switches=su001
SwitchName=su001 Nodes=worker-[1-2]
CONF
    expect_exit 0 railyard topology --format k8s-labels --cluster "$train"
    expect_text out "node worker-1 --overwrite topology.nebius.com/gpu-cluster-id=$train "

    expect_exit 0 railyard nebius compute instance stop --id "$second"
    expect_exit 0 railyard topology --format slurm-block --cluster "$train"
    grep -qx "BlockName=su001 Nodes=worker-1" out || fail "a stopped instance is listed: $(cat out)"
    railyard nebius compute gpu-cluster get --id "$train" >cluster.yaml
    expect_exit 0 railyard topology cluster.yaml --format json
    expect_json out ".nodes | map(.name) == [\"$first\"]"
}

run_tests
