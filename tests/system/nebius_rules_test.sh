#!/usr/bin/env bash
# The rules of nebius/api's protos, in both directions, and the resources that surround a cluster.
# kept/nebius-unchecked holds a store and its export from release 6327b6f, whose resources break those rules.
kept=$(cd "$(dirname "$0")/kept/nebius-unchecked" && pwd)
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

nebius() { railyard nebius "$@"; }
id_of() { "$@" --format 'jsonpath={.metadata.id}'; }
repeat() { printf "%$2s" '' | sed "s/ /$1/g"; }
ok() { expect_exit 0 "$@" --format json; }
change() { nebius compute instance update "$@"; }

# refused STATUS TEXT COMMAND...
refused() {
    expect_exit "$1" "${@:3}"
    expect_text err "$2"
}

start() {
    railyard down --purge >/dev/null 2>&1 || true
    echo 'fabric: {preset: nebius, nodes: 6, nodes_per_su: 2, sus_per_pod: 2}' >fabric.yaml
    expect_exit 0 railyard up fabric.yaml --listen 127.0.0.1:0
    subnet=$(nebius vpc subnet list --format 'jsonpath={.items[0].metadata.id}')
}

# nic [MEMBERS [NAME [IP_ADDRESS]]]
nic() { echo "{\"name\": \"${2:-eth0}\", \"subnet_id\": \"$subnet\", \"ip_address\": {${3:-}}${1:+, $1}}"; }
mount_of() { echo "[{\"attach_mode\": \"$1\", \"mount_tag\": \"$2\", \"existing_filesystem\": {\"id\": \"$3\"}}]"; }

bare() {
    nebius compute instance create --name "$1" --resources-platform cpu-d3 --resources-preset 4vcpu-16gb \
        --boot-disk-attach-mode READ_WRITE --network-interfaces "[$(nic)]" "${@:2}"
}

vm() {
    bare "$@" --boot-disk-managed-disk-name "${1:0:9}-boot" --boot-disk-managed-disk-type network_ssd \
        --boot-disk-managed-disk-size-gibibytes 10
}

disk() { nebius compute disk create --size-gibibytes 10 --type network_ssd "$@"; }

# The history, replayed, gives the same resources.
replays_alike() {
    local when group
    railyard history >history.yaml
    for when in before after; do
        for group in "$@"; do
            # shellcheck disable=SC2086 # a group is two words
            nebius $group list --all | grep -v 'ated_at:'
        done >"$when"
        expect_exit 0 railyard down --purge
        [[ $when == after ]] || expect_exit 0 railyard up history.yaml --listen 127.0.0.1:0
    done
    diff before after
}

test_values_at_and_past_their_limits() {
    local id
    start
    refused 3 spec.hostname vm a --hostname GPU_Node.01
    refused 3 spec.hostname vm a --hostname a
    refused 3 'at most 63' vm a --hostname "$(repeat h 64)"
    refused 3 'not "ETH_0"' vm a --network-interfaces "[$(nic '' ETH_0)]"
    refused 3 'at most 60' vm a --network-interfaces "[$(nic '' "$(repeat e 61)")]"
    refused 3 'given twice' vm a --network-interfaces "[$(nic), $(nic)]"
    refused 2 'at most 1000 items' vm a --secondary-disks "[$(repeat '{},' 1000){}]"
    refused 3 'at most 32768' vm a --cloud-init-user-data "$(repeat x 32769)"
    refused 3 'at most 20' vm a --boot-disk-device-id "$(repeat d 21)"
    refused 3 '1024 bytes' vm "$(repeat n 1025)"
    refused 3 'metadata.id' vm a --id computeinstance-e00mine
    refused 3 'metadata.created_at' vm a '{"metadata": {"created_at": "2026-01-01T00:00:00Z"}}'
    refused 3 'negative' vm a --resource-version -1
    refused 3 'RECOVER or FAIL' vm a --recovery-policy ALWAYS
    refused 3 'FORBID' vm a --reservation-policy-policy FORBID --reservation-policy-reservation-ids r
    refused 5 'NVLink' vm a --nvl-instance-group-id g
    refused 5 'filter' nebius compute disk list --filter 'name=a'
    # Lengths count characters, not bytes.
    id=$(id_of vm "$(repeat n 1024)" --hostname "$(repeat h 63)" --cloud-init-user-data "$(repeat é 32768)" \
        --boot-disk-device-id "$(repeat d 20)" --local-disks-passthrough-group-requested --stopped)
    refused 3 'platform cannot change' change "$id" --resources-platform cpu-e2
    refused 3 'service_account_id cannot change' change "$id" --service-account-id serviceaccount-e00a
    refused 3 'recovery_policy cannot change' change "$id" --recovery-policy FAIL
    refused 3 'preemptible cannot change' change "$id" --preemptible-on-preemption STOP
    refused 3 'name cannot change' change "$id" --network-interfaces "[$(nic '' eth1)]"
    refused 3 'created_at cannot change' change "$id" '{"metadata": {"created_at": "2020-01-01T00:00:00Z"}}'
    ok change "$id" --recovery-policy RECOVER --resources-preset 8vcpu-32gb --stopped=false \
        --network-interfaces "[$(nic), $(nic '' eth1)]"
    expect_json out '.status.state == "RUNNING" and .spec.local_disks.passthrough_group.requested
        and [.status.network_interfaces[].ip_address.address] == ["10.128.0.2/32", "10.128.0.3/32"]'
    mv out whole.json
    ok change -f whole.json
    ok change "$id" --reservation-policy-policy AUTO
    refused 17 'stop the instance' change "$id" --network-interfaces "[$(nic)]"

    # User data that an update gives is looked at in the next start.
    id=$(id_of vm plain)
    expect_exit 0 railyard user-data plain
    ok change "$id" --stopped --cloud-init-user-data '#!/bin/true'
    ok nebius compute instance start "$id"
    refused 1 'without --run-user-data' railyard user-data plain
}

test_disks_filesystems_and_images() {
    local shared first second boot image
    start
    shared=$(id_of nebius compute filesystem create --name data --size-gibibytes 2 --type weka)
    refused 3 'mount_tag: value is required' vm a --filesystems "$(mount_of READ_WRITE '' "$shared")"
    refused 3 'at most 37' vm a --filesystems "$(mount_of READ_WRITE "$(repeat t 38)" "$shared")"
    refused 13 'filesystem not found' vm a --filesystems "$(mount_of READ_WRITE t computefilesystem-e00no)"
    refused 13 'image not found' disk --source-image-id computeimage-e00no
    refused 13 'no image of family' disk --source-image-family-image-family ubunto
    refused 3 disk_encryption disk --disk-encryption-type DISK_ENCRYPTION_MANAGED
    ok disk --type network_ssd_io_m3 --disk-encryption-type DISK_ENCRYPTION_MANAGED
    image=$(id_of nebius compute image get-latest-by-family --image-family ubuntu24.04-driverless)
    refused 17 'only be read' nebius compute image delete "$image"
    ok disk --name a-boot --source-image-family-image-family ubuntu24.04-driverless
    expect_json out ".status.source_image_id == \"$image\""
    boot=$(jq -r .metadata.id out)

    # A stopped instance gives up its disk to another, and cannot start while that one runs.
    first=$(id_of bare a --boot-disk-existing-disk-id "$boot" --stopped --filesystems "$(mount_of READ_WRITE t "$shared")")
    second=$(id_of bare b --boot-disk-existing-disk-id "$boot" --filesystems "$(mount_of READ_ONLY t "$shared")")
    ok change "$first" --labels a=b
    ok nebius compute disk get "$boot"
    expect_json out ".status.read_write_attachment == \"$second\""
    refused 17 "attached to instance \"$second\"" nebius compute instance start "$first"
    ok nebius compute filesystem update "$shared" --size-gibibytes 3
    expect_json out ".status | .size_bytes == \"3221225472\" and .read_write_attachments == [\"$first\"]
        and .read_only_attachments == [\"$second\"]"
    refused 17 'is attached' nebius compute filesystem delete "$shared"
    ok nebius compute instance delete "$second"

    # An existing disk becomes a managed one, and back.
    local managed=(--boot-disk-managed-disk-name a-boot --boot-disk-managed-disk-type network_ssd
        --boot-disk-managed-disk-size-gibibytes 10)
    refused 3 'exactly as it is' change "$first" "${managed[@]}"
    ok change "$first" "${managed[@]}" --boot-disk-managed-disk-source-image-family-image-family ubuntu24.04-driverless
    expect_json out ".status.disk_attachments == [{id: \"$boot\", name: \"a-boot\", is_managed: true}]"
    refused 17 'is managed by' nebius compute disk update "$boot" --size-gibibytes 20
    refused 3 'type cannot change' change "$first" --boot-disk-managed-disk-type network_hdd
    ok change "$first" --boot-disk-managed-disk-labels a=b
    ok change "$first" --boot-disk-managed-disk-forbid-deletion --boot-disk-managed-disk-labels '{}'
    ok nebius compute disk get "$boot"
    expect_json out ".metadata.labels == null and .status.managed_by == \"$first\""
    refused 17 forbid_deletion nebius compute instance delete "$first"
    ok change "$first" --boot-disk-existing-disk-id "$boot"
    ok nebius compute instance delete "$first"
    ok nebius compute filesystem delete "$shared"

    ok nebius compute image create --name v1 --image-family golden --source-disk-id "$boot"
    image=$(id_of nebius compute image create --name v2 --image-family golden --source-disk-id "$boot" \
        --unsupported-platforms cpu-e2=old)
    ok nebius compute image create --name other --image-family other --source-disk-id "$boot"
    [[ $(id_of nebius compute image get-latest-by-family golden --parent-id "$(nebius config get parent-id)") == "$image" ]] ||
        fail "v2 is not the latest"
    refused 3 'at least 10737418240 bytes' disk --source-image-id "$image" --size-gibibytes 9
    refused 3 'does not support cpu-e2' vm c --boot-disk-managed-disk-source-image-id "$image" --resources-platform cpu-e2
    ok vm c --boot-disk-managed-disk-source-image-id "$image"
    ok nebius compute image list-public --region us-central1
    expect_json out '[.items[].metadata.parent_id] | unique == ["project-u00public-images"]'
    replays_alike 'compute disk' 'compute image' 'compute instance'
}

test_allocations_and_public_addresses() {
    local private public block id allocate=(nebius vpc allocation create)
    start
    refused 3 'metadata.name' "${allocate[@]}" --name -x --ipv4-private-subnet-id "$subnet"
    allocate+=(--ipv4-private-subnet-id "$subnet")
    refused 3 'cidr' "${allocate[@]}" --name no --ipv4-private-cidr 10.128.1.1/24
    refused 3 'not within' "${allocate[@]}" --name no --ipv4-private-cidr 10.0.0.1
    private=$(id_of "${allocate[@]}" --name head --ipv4-private-cidr 10.128.0.17)
    refused 17 'in use' "${allocate[@]}" --name no --ipv4-private-cidr 10.128.0.16/28
    refused 3 'cannot change' nebius vpc allocation update "$private" --ipv4-private-cidr 10.128.0.18
    block=$(id_of "${allocate[@]}" --name pods --ipv4-private-cidr /28)
    public=$(id_of nebius vpc allocation create --name login --ipv4-public-subnet-id "$subnet")
    refused 3 'not a private one' vm a --network-interfaces "[$(nic '' eth0 "\"allocation_id\": \"$public\"")]"
    refused 3 'only an alias' vm a --network-interfaces "[$(nic '' eth0 "\"allocation_id\": \"$block\"")]"
    ok vm a --network-interfaces "[$(nic "\"aliases\": [{\"allocation_id\": \"$block\"}],
        \"public_ip_address\": {\"allocation_id\": \"$public\"}" eth0 "\"allocation_id\": \"$private\"")]"
    expect_json out '.status.network_interfaces[0] | .ip_address.address == "10.128.0.17/32"
        and .aliases.cidrs == ["10.128.0.32/28"] and .public_ip_address.address == "198.18.0.2/32"'
    id=$(jq -r .metadata.id out)
    ok nebius vpc allocation list
    expect_json out '[.items[].status | .state, .assignment.network_interface.type]
        == ["ASSIGNED", "PRIMARY", "ASSIGNED", "ALIAS", "ASSIGNED", "PUBLIC"]'
    refused 17 'is assigned' nebius vpc allocation delete "$public"
    refused 17 'is assigned' vm b --network-interfaces "[$(nic "\"public_ip_address\": {\"allocation_id\": \"$public\"}")]"
    ok nebius compute instance delete "$id"
    ok nebius vpc allocation get "$public"
    expect_json out '.status.state == "ALLOCATED"'

    id=$(id_of vm b)
    ok change "$id" --network-interfaces "[$(nic '"public_ip_address": {}')]"
    expect_json out '.status.network_interfaces[0].public_ip_address.address == "198.18.0.3/32"'
    ok nebius compute instance stop "$id"
    expect_json out '.status.network_interfaces[0].public_ip_address == null'
    ok vm c --stopped --network-interfaces "[$(nic '"public_ip_address": {"static": true}')]"
    expect_json out '.status.network_interfaces[0].public_ip_address | .address == "198.18.0.3/32" and .static'
    ok nebius compute instance start "$id"
    expect_json out '.status.network_interfaces[0].public_ip_address.address == "198.18.0.4/32"'
    replays_alike 'vpc allocation' 'compute instance'
}

test_projects_and_the_user() {
    local id
    start
    ok nebius config set tenant-id tenant-e00ours
    ok nebius iam whoami
    expect_json out '.user_profile.tenants[0].tenant_id == "tenant-e00ours"'
    refused 3 'did you mean "us-central1"' nebius iam project create --name lab --region us-centrall
    id=$(id_of nebius iam v2 project create --name lab --region us-central1)
    [[ $id == project-u00* ]] || fail "$id is not in us-central1"
    refused 3 'cannot change' nebius iam project update "$id" --region eu-north1
    ok nebius iam project update "$id" --parent-id tenant-e00ours --name research
    ok nebius iam project list --parent-id tenant-e00ours
    expect_json out '[.items[] | .metadata.name, .status.region] == ["default-project", "eu-north1", "research", "us-central1"]'
    refused 13 'tenant not found' nebius iam project list --parent-id tenant-e00theirs
    replays_alike 'iam project'
}

test_what_was_stored_unchecked_opens_replays_changes_and_goes() {
    local source id
    for source in store history; do
        railyard down --purge >/dev/null 2>&1 || true
        if [[ $source == store ]]; then
            mkdir -m 700 "$RAILYARD_STATE"
            gzip -dc "$kept/testbed.db.gz" >"$RAILYARD_STATE/testbed.db"
            expect_exit 0 railyard up --listen 127.0.0.1:0
        else
            expect_exit 0 railyard up "$kept/history.yaml" --listen 127.0.0.1:0
        fi
        ok nebius compute instance get-by-name old
        expect_json out '.spec.hostname == "GPU_Node.01" and .spec.resources.platform == "cpu-e2"
            and (.status.network_interfaces[0] | .ip_address.address == "10.128.0.2/32"
                and .public_ip_address.address == "198.18.0.2/32")'
        id=$(jq -r .metadata.id out)
        ok change "$id" --labels a=b
        refused 3 spec.hostname change "$id" --hostname GPU_Node.02
        ok nebius compute instance stop "$id"
        ok change "$id" --resources-preset 8vcpu-32gb --hostname mended --stopped=false
        expect_json out '.status.network_interfaces[0].public_ip_address.address == "198.18.0.2/32"'
        ok nebius compute disk update "$(id_of nebius compute disk get-by-name loose)" --size-gibibytes 2
        ok nebius compute instance delete "$id"
    done
}

run_tests
