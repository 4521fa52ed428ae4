#!/usr/bin/env bash
# Each cloud's metadata service and API, from inside an instance.
datapath=soft
# shellcheck source=tests/system/guests.sh
source "$(dirname "$0")/guests.sh"
# shellcheck source=tests/system/instances.sh
source "$RAILYARD_SOURCE/tests/system/instances.sh"
require_guests
use_ordinary_user

{
    instance_step open '"metadata_service": {"enabled": true}' <<<'#!/bin/true'
    instance_step closed </dev/null
} >steps
instances_up --listen 127.0.0.1:0 <steps

# check INSTANCE CASE ARGUMENT...
check() {
    expect_exit 0 on "$1" /usr/bin/python3 - "$2" "$(readlink /proc/self/ns/net)" "${@:3}" \
        <"$RAILYARD_SOURCE/tests/system/metadata.py"
}

test_ibm_describes_the_instance_and_serves_its_api() {
    check open ibm "$(instance_id open)"
    check closed ibm_api "$(instance_id closed)" "$(cat out)" "$cloud_url"
}

test_nebius_names_the_instance_and_serves_its_api() {
    local subnet
    subnet=$(railyard nebius vpc subnet list --format 'jsonpath={.items[0].metadata.id}')
    railyard nebius compute instance create --name worker --format json --resources-platform gpu-h100-sxm \
        --resources-preset 8gpu-128vcpu-1600gb --boot-disk-attach-mode READ_WRITE --boot-disk-managed-disk-name boot \
        --boot-disk-managed-disk-type network_ssd --boot-disk-managed-disk-size-gibibytes 10 \
        --service-account-id serviceaccount-e00abcdefghijklmno \
        --network-interfaces "[{\"name\": \"eth0\", \"subnetId\": \"$subnet\", \"ip_address\": {}}]" >created
    check worker nebius "$(jq -r .metadata.id created)" "$(jq -r .metadata.parent_id created)" \
        "$(railyard status --format json | jq -r .nebius_endpoint)"
}

run_tests
