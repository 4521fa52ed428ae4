# shellcheck shell=bash
# The shipped provisioning script, run twice, and real traffic among three of the instances that it makes.
# shellcheck source=tests/system/guests.sh
source "$(dirname "$0")/guests.sh"
require_guests

echo 'fabric: {preset: hopper-1-roce, nodes: 8}' >testbed.yaml
expect_exit 0 railyard up testbed.yaml --datapath "$datapath" --listen 127.0.0.1:0
eval "$(railyard env)"
"$RAILYARD_SOURCE/examples/ibm-cluster.sh" blue 2 >instances 2>err || fail "$(cat err)"
"$RAILYARD_SOURCE/examples/ibm-cluster.sh" green 1 >>instances 2>err || fail "$(cat err)"
token=$(curl -fsS "$VPC_AUTH_URL/identity/token" -d "apikey=$VPC_APIKEY" \
    -d grant_type=urn:ibm:params:oauth:grant-type:apikey | jq -r .access_token)

# api METHOD PATH [BODY]
api() {
    curl -sS --fail-with-body -X "$1" "$VPC_URL$2?version=2026-03-24&generation=2" \
        -H "Authorization: Bearer $token" -H 'Content-Type: application/json' ${3:+-d "$3"}
}

# named COLLECTION NAME
named() {
    api GET "/$1" | jq --arg name "$2" ".$1[] | select(.name == \$name)"
}

vpc_address() {
    awk -v name="$1" '$1 == name { print $2 }' instances
}

# rail_address INSTANCE RAIL
rail_address() {
    awk -v name="$1" -v rail="$2" '$1 == name { print $(3 + rail) }' instances
}

on blue-1 true &
on blue-2 true &
on green-1 true
wait

# expect_tcp refused|silent INSTANCE ADDRESS: nothing listens, so a refusal means that packets pass both ways.
expect_tcp() {
    if [[ $1 == silent ]]; then
        expect_exit 124 on "$2" timeout 3 bash -c ": </dev/tcp/$3/5000"
    else
        expect_exit 1 on "$2" timeout 30 bash -c ": </dev/tcp/$3/5000"
        expect_text err "Connection refused"
    fi
}

test_1_guests_have_the_addresses_and_macs_that_the_api_gave() {
    [[ $(awk 'NF == 10 { print $1 }' instances | xargs) == "blue-1 blue-2 green-1" ]] || fail "$(cat instances)"
    expect_exit 0 on blue-2 ip -brief address
    expect_text out " $(vpc_address blue-2)/20"
    for rail in 0 7; do
        grep -q "^rail$rail .* $(rail_address blue-2 "$rail")/18" out || fail "rail$rail in: $(cat out)"
    done
    expect_exit 0 on blue-2 sh -c 'hostname; ibv_devices'
    [[ $(head -n 1 out) == blue-2 && $(grep -c 'mlx5_[0-7]' out) == 8 ]] || fail "$(cat out)"
    local mac
    mac=$(api GET "/cluster_networks/$(named cluster_networks blue-cluster | jq -r .id)/interfaces" |
        jq -er --arg ip "$(rail_address blue-2 7)" '.interfaces[] | select(.primary_ip.address == $ip).mac_address')
    expect_exit 0 on blue-2 cat /sys/class/net/rail7/address
    expect_text out "$mac"
}

# rping's own threads race as it closes its event channel, so its data is judged and not its exit status.
blue_pings() {
    on blue-1 rping -c -a "$1" -C 3 -v -V >out 2>&1 || true
    grep -q RDMA_CM_EVENT_REJECTED out && return 1
    expect_text out "ping data: rdma-ping-2"
}

test_2_rping_stays_within_its_cluster_network() {
    local address server
    address=$(rail_address blue-2 0)
    on blue-2 rping -s -a "$address" -C 3 >server.log 2>&1 &
    server=$!
    ! on green-1 timeout 10 rping -c -a "$address" -C 3 -v >out 2>&1 || fail "green reached blue: $(cat out)"
    grep -q 'RDMA_CM_EVENT_\(ADDR_ERROR\|UNREACHABLE\)' out || fail "green failed for another reason: $(cat out)"
    eventually blue_pings "$address"
    wait "$server" || true
}

test_3_a_security_group_filters_only_the_vpc_interface() {
    local rules
    rules=/security_groups/$(named vpcs blue-vpc | jq -r .default_security_group.id)/rules
    expect_tcp refused blue-1 "$(vpc_address blue-2)"
    api DELETE "$rules/$(api GET "$rules" | jq -r '.rules[] | select(.direction == "inbound").id')"
    expect_tcp silent blue-1 "$(vpc_address blue-2)"
    expect_tcp refused blue-1 "$(rail_address blue-2 3)"
    api POST "$rules" '{"direction": "inbound", "protocol": "tcp", "port_min": 5000, "port_max": 5000}' >out
    expect_tcp refused blue-1 "$(vpc_address blue-2)"
}

# An ACL acts between subnets, so a member in a second subnet takes the place of the third guest.
test_4_an_acl_filters_only_the_vpc_interface() {
    local subnet instance rules
    api DELETE "/instance_groups/$(named instance_groups green | jq -r .id)"
    subnet=$(api POST /subnets "$(named vpcs blue-vpc |
        jq '{vpc: {id}, zone: {name: "us-east-3"}, total_ipv4_address_count: 256}')")
    instance=$(api POST /instances "$(named instance_groups blue | jq --argjson subnet "$subnet" '{
        name: "blue-3", source_template: {id: .instance_template.id},
        primary_network_interface: {subnet: {id: $subnet.id}}}')")
    jq -e '.status == "running"' <<<"$instance" >out || fail "$instance"
    expect_tcp refused blue-3 "$(vpc_address blue-2)"

    rules=/network_acls/$(jq -r .network_acl.id <<<"$subnet")/rules
    api POST "$rules" "$(api GET "$rules" | jq '{before: {id: .rules[0].id}, action: "deny", direction: "inbound",
        protocol: "tcp", source: "0.0.0.0/0", destination: "0.0.0.0/0"}')" >out
    expect_tcp silent blue-3 "$(vpc_address blue-2)"
    expect_tcp refused blue-1 "$(vpc_address blue-2)"
    expect_tcp refused blue-3 "$(rail_address blue-2 0)"
}

test_5_a_login_node_reaches_the_cluster_over_the_vpc() {
    api DELETE "/instances/$(named instances blue-3 | jq -r .id)"
    api POST /instances "$(named instances blue-1 | jq '{name: "login", profile: {name: "cx2-2x4"}, image: {id: .image.id},
        zone: {name: .zone.name}, primary_network_interface: {subnet: {id: .primary_network_interface.subnet.id}}}')" >out
    expect_tcp refused login "$(vpc_address blue-2)"
    expect_exit 0 on login ls /sys/class/net
    ! grep -q rail out || fail "the login node has rails: $(cat out)"
}

run_tests
