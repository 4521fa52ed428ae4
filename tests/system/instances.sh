# shellcheck shell=bash
# IBM instances for tests that source guests.sh. They have one cluster attachment for each rail.
# shellcheck source=tests/system/cloud_calls.sh
source "$(dirname "${BASH_SOURCE[0]}")/cloud_calls.sh"

# instances_up OPTION...: a fresh testbed with a template, and the steps that standard input adds.
instances_up() {
    {
        sed '/^  - name: group/,$d' "$RAILYARD_SOURCE/scenarios/shipped/ibm-cluster.yaml"
        cat
    } >instances.yaml
    cloud_up instances.yaml "$@"
}

# instance_step NAME [JSON_MEMBERS], with its user data on standard input.
instance_step() {
    jq -Rsj --arg name "$1" --argjson more "{${2:-}}" '"  - ", ({name: $name, method: "POST", path: "/v1/instances",
        body: ({name: $name, source_template: {id: "${template.id}"}, user_data: .} + $more)} | tojson), "\n"'
}

instance_id() {
    railyard status --format json | jq -r --arg name "$1" '.instances[] | select(.name == $name) | .id'
}
