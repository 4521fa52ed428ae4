#!/usr/bin/env bash
# The shipped pipeline, and ssh to what it leaves running: as an ordinary user, on a host that has only loopback.
if [[ ! -v ONLY_LOOPBACK ]]; then
    isolate=(unshare --net)
    ((EUID == 0)) || isolate+=(--map-current-user --keep-caps)
    "${isolate[@]}" true || { echo "SKIPPED: no network namespace can be made" && exit 77; }
    # shellcheck disable=SC2016 # the inner shell expands these
    ONLY_LOOPBACK=1 PATH=$PATH:/usr/sbin exec "${isolate[@]}" sh -ec \
        'ip link set lo up; exec setpriv --inh-caps=-all --ambient-caps=-all bash "$0"' "$0"
fi
datapath=soft
# shellcheck source=tests/system/cloud_calls.sh
source "$(dirname "$0")/cloud_calls.sh"
# shellcheck source=tests/system/recipes.sh
source "$(dirname "$0")/recipes.sh"
command -v sshd >/dev/null || skip "openssh-server is not installed"

export RAILYARD_STATE="$scratch/it's 100% state"
cloud_up hopper-1-roce --set fabric.nodes=4 --listen 127.0.0.1:0
eval "$(railyard env)"
railyard ssh-config >config
as_user ssh-keygen -q -t ed25519 -N '' -f other.key
readonly first=203.0.113.1 second=203.0.113.2

# login KEY SSH_ARGUMENT...
login() {
    as_user env -u RAILYARD_STATE timeout 20 ssh -F config -i "$1.key" -o BatchMode=yes "${@:2}"
}

# expect_refusal TEXT KEY SSH_ARGUMENT...
expect_refusal() {
    expect_exit 255 login "${@:2}" true </dev/null
    expect_text err "$1"
}

# id_of COLLECTION NAME
id_of() {
    ibm_ok GET "$1"
    jq -er --arg name "$2" ".$1[] | select(.name == \$name).id" answer
}

test_1_the_pipeline_moves_its_bytes_over_the_fabric() {
    [[ $(ip -brief link | wc -l) == 1 ]] || fail "the host has more than loopback"
    PATIENCE_SECONDS=5 expect_exit 0 as_user ./ibm-pipeline.sh blue config
    expect_text out "blue-1 is bench@$first"
    grep -Eq '^ *65536 +1000 ' out || fail "$(cat out)"
    expect_exit 0 railyard status --format json
    expect_json out '[.started_nodes[].rails[0].xmit_bytes] | max / 65536000 | . > 1 and . < 1.05'
}

test_2_each_usual_user_has_a_name_a_home_and_the_devices() {
    local user
    for user in root ubuntu vpcuser; do
        # shellcheck disable=SC2016 # the instance expands it
        expect_exit 0 login blue -tt "$user@$first" 'echo "$(whoami)@$(hostname)"; ls; touch "$USER"; ibv_devinfo -l' </dev/null
        [[ $(head -n 2 out | tr -d '\r' | xargs) == "$user@blue-1 8 HCAs found:" ]] || fail "$(cat out)"
    done
}

test_3_a_copied_key_leads_on_over_the_vpc() {
    expect_exit 0 as_user scp -F config -i blue.key blue.key "bench@$first:.ssh/id_ed25519"
    expect_exit 0 login blue "bench@$first" ssh -o StrictHostKeyChecking=accept-new blue-2 "'whoami; hostname'" </dev/null
    [[ $(xargs <out) == "bench blue-2" ]] || fail "$(cat out)"
}

test_4_a_wrong_key_user_address_or_port_is_named() {
    expect_refusal "Permission denied (publickey)" other "root@$first"
    expect_refusal "Permission denied (publickey)" blue "nobody@$first"
    expect_refusal "not the floating or public address" blue root@203.0.113.9
    expect_refusal "port 2222 of blue-1 is closed to 192.0.0.8: no inbound rule" blue -p 2222 "root@$first"
}

test_5_security_groups_and_acls_decide() {
    local rules acl
    rules=security_groups/$(id_of security_groups blue)/rules
    ibm_ok GET "$rules"
    mkfifo typed
    login blue "root@$first" 'echo in; cat' <typed >session 2>&1 &
    {
        eventually grep -qx in session
        ibm_ok DELETE "$rules/$(jq -r '.rules[] | select(.port_min == 22).id' answer)"
        expect_refusal "no inbound rule of its security groups" blue "root@$first"
    } >typed
    expect_wait 255 $!
    expect_text session "port 22 of blue-1 is closed"

    ibm_ok POST "$rules" '{"direction": "inbound", "protocol": "tcp", "remote": {"cidr_block": "198.19.0.0/16"}}'
    expect_refusal "no inbound rule of its security groups" blue "root@$first"
    railyard ssh-config --from 198.19.0.7 >config
    expect_exit 0 login blue "root@$first" true </dev/null
    expect_refusal "port 2222 of blue-1: nothing listens" blue -p 2222 "root@$first"

    ibm_ok GET network_acls
    acl=network_acls/$(jq -r '.network_acls[0].id' answer)/rules
    ibm_ok GET "$acl"
    ibm_ok DELETE "$acl/$(jq -r '.rules[] | select(.direction == "outbound").id' answer)"
    expect_refusal "ACL does not let the replies out" blue "root@$first"
    ibm_ok POST "$acl" '{"direction": "outbound", "action": "allow", "protocol": "tcp", "source": "0.0.0.0/0",
        "destination": "0.0.0.0/0"}'
}

test_6_a_stopped_instance_says_so_and_keeps_a_deleted_key() {
    local actions
    actions=instances/$(id_of instances blue-2)/actions
    ibm_ok POST "$actions" '{"type": "stop"}'
    expect_refusal "blue-2, which is stopped" blue "root@$second"
    ibm_ok DELETE "keys/$(id_of keys blue)"
    ibm_ok POST "$actions" '{"type": "start"}'
    expect_exit 0 login blue "root@$second" true </dev/null
}

test_7_nebius_takes_users_from_cloud_init_and_runs_none_of_it() {
    local address
    expect_exit 0 railyard nebius vpc subnet list --format 'jsonpath={.items[0].metadata.id}'
    expect_exit 0 railyard nebius compute instance create --name login --resources-platform gpu-h100-sxm \
        --resources-preset 8gpu-128vcpu-1600gb --boot-disk-attach-mode READ_WRITE --boot-disk-managed-disk-name boot \
        --boot-disk-managed-disk-type network_ssd --boot-disk-managed-disk-size-gibibytes 10 \
        --network-interfaces "[{\"name\": \"eth0\", \"subnet_id\": \"$(<out)\", \"ip_address\": {}, \"public_ip_address\": {},
            \"security_groups\": [{\"id\": \"vpcsecuritygroup-e00closed\"}]}]" \
        --format 'jsonpath={.status.network_interfaces[0].public_ip_address.address}' --cloud-init-user-data "
users: [{name: alice, ssh_authorized_keys: [$(<other.key.pub), 'command=\"true\" $(<blue.key.pub)']}]
runcmd: [touch $scratch/ran]"
    expect_text err "security groups are not emulated"
    address=$(cut -d/ -f1 out)
    expect_exit 0 login other "alice@$address" 'whoami; hostname' </dev/null
    expect_text err "security groups are not emulated"
    [[ $(xargs <out) == "alice login" && ! -e ran ]] || fail "$(cat out; ls)"
    expect_refusal "a key of alice is left out" blue "alice@$address"
}

test_8_an_instance_lets_nobody_in_until_it_has_booted() {
    local id
    expect_exit 0 railyard down
    cloud_up hopper-1-roce --set fabric.nodes=4 --set 'cloud.transitions={instance: {start: 1h, reboot: 1h}}'
    ibm_ok POST "instances/$(id_of instances blue-2)/actions" '{"type": "reboot"}'
    expect_refusal "blue-2, which is restarting" blue "root@$second"
    id=$(railyard nebius compute instance get-by-name --name login --format 'jsonpath={.metadata.id}')
    expect_exit 0 railyard nebius compute instance stop --id "$id"
    expect_exit 0 railyard nebius compute instance start --id "$id" --async
    expect_exit 0 railyard nebius compute instance get --id "$id" \
        --format 'jsonpath={.status.network_interfaces[0].public_ip_address.address}'
    expect_refusal "login, which is STARTING" other "alice@$(cut -d/ -f1 out)"
}

run_tests
