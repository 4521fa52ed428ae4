#!/usr/bin/env bash
# From nothing to a measurement on IBM Cloud: creates two H100 instances on a cluster network, waits for ssh,
# and runs ib_write_bw between them.
#
#   eval "$(railyard env)"
#   railyard ssh-config >ssh_config
#   examples/ibm-pipeline.sh PREFIX ssh_config
#
# It knows only VPC_URL, VPC_AUTH_URL, VPC_APIKEY and the ssh configuration. It makes the key pair PREFIX.key in
# this folder, and leaves the cluster running.
set -euo pipefail
shopt -s inherit_errexit 2>/dev/null || true

readonly api_version=2026-03-24 rails=8 user=bench zone=${ZONE:-us-east-3} patience_seconds=${PATIENCE_SECONDS:-900}

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# api METHOD PATH [BODY]: prints the answer.
api() {
    local answer
    answer=$(curl -sS --fail-with-body -X "$1" "$VPC_URL$2?version=$api_version&generation=2" \
        -H "Authorization: Bearer $token" -H 'Content-Type: application/json' ${3:+--data-binary "$3"}) ||
        fail "$1 $2: $answer"
    echo "$answer"
}

# create COLLECTION BODY: prints the new resource's id once it is ready.
create() {
    local deadline=$((SECONDS + patience_seconds)) resource id state
    resource=$(api POST "$1" "$2")
    while read -r id state < <(jq -r '"\(.id) \(.status // .lifecycle_state // "stable")"' <<<"$resource"); do
        case $state in
        available | stable | running) echo "$id" && return ;;
        failed) fail "$1/$id failed: $(jq -r '(.status_reasons // .lifecycle_reasons)[0].message' <<<"$resource")" ;;
        esac
        ((SECONDS < deadline)) || fail "$1/$id is still $state"
        sleep 1
        resource=$(api GET "$1/$id")
    done
    fail "POST $1 gave no resource"
}

# on ADDRESS COMMAND
on() {
    ssh -n -F "$ssh_config" -i "$prefix.key" -o IdentitiesOnly=yes -o BatchMode=yes -o ConnectTimeout=10 "$user@$1" "$2"
}

wait_for_ssh() {
    local deadline=$((SECONDS + patience_seconds)) said
    until said=$(on "$1" true 2>&1); do
        ((SECONDS < deadline)) || fail "ssh does not reach $1: $said"
        sleep 1
    done
}

# launch NAME: prints its floating and its private address.
launch() {
    local instance interface private ip
    instance=$(create /instances "$(jq -n --arg name "$1" --arg zone "$zone" '{
        name: $name, profile: {name: "gx3d-160x1792x8h100"}, image: {id: env.image}, keys: [{id: env.key}],
        vpc: {id: env.vpc}, zone: {name: $zone}, user_data: env.user_data,
        primary_network_attachment: {virtual_network_interface: {subnet: {id: env.subnet}, security_groups: [{id: env.group}]}},
        cluster_network_attachments: $ARGS.positional | map({cluster_network_interface: {subnet: {id: .}}})
        }' --args "${rail_subnets[@]}")")
    read -r interface private < <(api GET "/instances/$instance" |
        jq -r '.primary_network_attachment | "\(.virtual_network_interface.id) \(.primary_ip.address)"')
    ip=$(create /floating_ips "{\"name\": \"$1\", \"target\": {\"id\": \"$interface\"}}")
    echo "$(api GET "/floating_ips/$ip" | jq -er .address) $private"
}

if [[ $# != 2 || ! $1 =~ ^[a-z][-a-z0-9]{0,39}$ || ! -r $2 ]]; then
    echo "usage: ${0##*/} PREFIX SSH_CONFIG, where PREFIX is a short lower-case name and SSH_CONFIG a file" >&2
    exit 2
fi
: "${VPC_URL:?is not set: see railyard env}" "${VPC_AUTH_URL:?is not set}" "${VPC_APIKEY:?is not set}"
readonly prefix=$1 ssh_config=$2
export vpc subnet group key image user_data

[[ -e $prefix.key ]] || ssh-keygen -q -t ed25519 -N '' -C "$prefix" -f "$prefix.key"
public_key=$(<"$prefix.key.pub")
user_data="#cloud-config
users:
  - default
  - name: $user
    ssh_authorized_keys:
      - $public_key
"

token=$(printf %s "$VPC_APIKEY" | curl -sS "$VPC_AUTH_URL/identity/token" --data-urlencode apikey@- \
    --data-urlencode grant_type=urn:ibm:params:oauth:grant-type:apikey | jq -er .access_token) ||
    fail "$VPC_AUTH_URL gave no token for VPC_APIKEY"
vpc=$(create /vpcs "{\"name\": \"$prefix\"}")
place="\"vpc\": {\"id\": \"$vpc\"}, \"zone\": {\"name\": \"$zone\"}"
subnet=$(create /subnets "{\"name\": \"$prefix\", $place, \"total_ipv4_address_count\": 256}")
group=$(create /security_groups "{\"name\": \"$prefix\", \"vpc\": {\"id\": \"$vpc\"}, \"rules\": [
    {\"direction\": \"inbound\", \"protocol\": \"tcp\", \"port_min\": 22, \"port_max\": 22},
    {\"direction\": \"outbound\", \"protocol\": \"tcp\"}]}")
api POST "/security_groups/$group/rules" \
    "{\"direction\": \"inbound\", \"protocol\": \"tcp\", \"remote\": {\"id\": \"$group\"}}" >/dev/null
key=$(create /keys "$(jq -n --arg name "$prefix" --arg key "$public_key" '{name: $name, type: "ed25519", public_key: $key}')")
image=$(api GET /images | jq -er '.images | map(select(.status == "available" and
    .operating_system.architecture == "amd64" and (.name | contains("ubuntu"))))[0].id')
network=$(create /cluster_networks "{\"name\": \"$prefix\", $place, \"profile\": {\"name\": \"hopper-1\"}}")
rail_subnets=()
for ((rail = 0; rail < rails; rail++)); do
    rail_subnets+=("$(create "/cluster_networks/$network/subnets" '{"total_ipv4_address_count": 256}')")
done

addresses=$(launch "$prefix-1")
read -r server server_private <<<"$addresses"
addresses=$(launch "$prefix-2")
read -r client _ <<<"$addresses"
wait_for_ssh "$server"
wait_for_ssh "$client"
echo "$prefix-1 is $user@$server, and $prefix-2 is $user@$client"

readonly benchmark='ib_write_bw -d mlx5_0 -s 65536 -n 1000 --report_gbits'
on "$server" "timeout 120 $benchmark" >/dev/null &
on "$server" "timeout 60 sh -c 'until ss -Hltn sport = 18515 | grep -q .; do sleep 0.1; done'" ||
    fail "ib_write_bw did not start on $prefix-1"
on "$client" "$benchmark $server_private"
wait $!
