version: 1

lab:
  title: An isolated, locked-down IBM cluster network
  needs: {curl: curl, jq: jq}
  conceal: on
  rules: {spares: 0}
  draw:
    # A `$${` is left for the steps to fill in.
    hole:
      - step:
          method: POST
          path: /v1/security_groups/$${gpus.id}/rules
          body: {direction: inbound, protocol: tcp, port_min: 22, port_max: 22, remote: {cidr_block: 0.0.0.0/0}}
        cause: The security group `gpus` admitted SSH from any address.
        find: >-
          GET /security_groups | jq -r '.security_groups[] | .id as $group | .rules[] |
          select(.direction == "inbound" and .remote.cidr_block == "0.0.0.0/0") | "/security_groups/\($group)/rules/\(.id)"'
      - step:
          method: POST
          path: /v1/floating_ips
          body: {name: debug, target: {id: "$${gpu.1.primary_network_attachment.virtual_network_interface.id}"}}
        cause: A floating IP gave gpu-1 a public address.
        find: GET /floating_ips | jq -r '"/floating_ips/\(.floating_ips[].id)"'
      - step:
          method: POST
          path: /v1/network_acls/$${acl.id}/rules
          body: {name: temporary, action: allow, direction: inbound, protocol: tcp, source: 0.0.0.0/0, destination: 0.0.0.0/0}
        cause: The subnet's ACL had a rule, `temporary`, that admitted TCP from any address.
        find: >-
          GET /network_acls | jq -r '.network_acls[] | .id as $acl | .rules[] |
          select(.name == "temporary") | "/network_acls/\($acl)/rules/\(.id)"'
      - step:
          method: PUT
          path: /v1/security_groups/$${jump.id}/targets/$${guest.primary_network_attachment.virtual_network_interface.id}
        cause: The guest's interface was a member of the security group `jump`, which `gpus` trusts. No audit of rules shows that.
        find: >-
          GET /security_groups | jq -r '.security_groups[] | select(.name == "jump") | .id as $group | .targets[] |
          select(.name == "guest") | "/security_groups/\($group)/targets/\(.id)"'
  files:
    api: |
      # Usage: sh api METHOD PATH [BODY]. Calls the testbed's IBM VPC API, with the variables of `railyard env`.
      set -e
      variables=$(railyard env)
      eval "$variables"
      token=$(curl -sS --noproxy '*' "$VPC_AUTH_URL/identity/token" -d "apikey=$VPC_APIKEY" \
          -d grant_type=urn:ibm:params:oauth:grant-type:apikey | jq -er .access_token)
      case $2 in *\?*) separator='&' ;; *) separator='?' ;; esac
      curl -sS --noproxy '*' --fail-with-body -X "$1" -H "Authorization: Bearer $token" $${3:+--data-binary "$3"} \
          "$VPC_URL$2$${separator}version=2026-03-24&generation=2"
  brief: |
    You take over a training cluster on IBM Cloud: gpu-0 and gpu-1 on the cluster network `rdma`, and a bastion. Another
    team's instance, guest, runs in the same VPC and must go on running. Two things let outsiders in.

    Goal: the GPUs train, and the bastion reaches their SSH port; guest reaches them neither by SSH nor by RDMA; and
    the audit finds nothing exposed. No cable or host may be changed.
    Use IBM's SDK after `eval "$(railyard env)"`, or curl through this script:
      sh ${folder}/api GET /instances | jq -r '.instances[].name'
  hints:
    - |
      Security groups and ACLs filter only the VPC interface. A cluster network has no filter: whoever is attached to it
      is inside. See who is:
        sh ${folder}/api GET /instances | jq -r '.instances[] | "\(.name) \(.id) \(.cluster_network.name)"'
    - |
      Attachments change only while an instance is stopped. POST '{"type": "stop"}' to /instances/ID/actions, DELETE each
      of /instances/ID/cluster_network_attachments, and start it again.
    - |
      On the VPC side, read the audit, and then see who belongs to the groups that a rule trusts:
        railyard plan | sed -n '/^Exposure/,/^$/p'
        sh ${folder}/api GET /security_groups | jq -c '.security_groups[] | {name, id, members: [.targets[].name]}'
  explanation: |
    The guest was attached to your cluster network, where no rule can stop it: membership is the only isolation there.
    ${hole.cause}

    Give each tenant a cluster network of its own, and lock the VPC side in layers: no floating IPs on GPU nodes, an ACL
    that admits only private sources, and a security group that admits only its own members and the bastion's group.
  solution:
    - api() { sh ${folder}/api "$@"; }
    - guest=/instances/$(api GET '/instances?name=guest' | jq -r '.instances[0].id')
    - |
      api POST $guest/actions '{"type": "stop"}' >/dev/null
    - |
      for id in $(api GET $guest | jq -r '.cluster_network_attachments[].id'); do
          api DELETE $guest/cluster_network_attachments/$id >/dev/null
      done
    - |
      api POST $guest/actions '{"type": "start"}' >/dev/null
    - hole=$(api ${hole.find})
    - api DELETE "$hole"

fabric: {preset: hopper-1, nodes: 4}

steps:
  - {name: vpc, method: POST, path: /v1/vpcs, body: {name: lab}}
  - name: acl
    method: POST
    path: /v1/network_acls
    body:
      name: private
      vpc: &vpc {id: "$${vpc.id}"}
      rules:
        - {name: inside, action: allow, direction: inbound, protocol: icmp_tcp_udp, source: 10.0.0.0/8, destination: 0.0.0.0/0}
        - {name: out, action: allow, direction: outbound, protocol: icmp_tcp_udp, source: 0.0.0.0/0, destination: 0.0.0.0/0}
  - name: subnet
    method: POST
    path: /v1/subnets
    body: {name: lab, vpc: *vpc, zone: &zone {name: us-east-3}, total_ipv4_address_count: 256, network_acl: {id: "$${acl.id}"}}
  - name: jump
    method: POST
    path: /v1/security_groups
    body: {name: jump, vpc: *vpc, rules: [&out {direction: outbound, protocol: icmp_tcp_udp}]}
  - name: gpus
    method: POST
    path: /v1/security_groups
    body:
      name: gpus
      vpc: *vpc
      rules: [*out, {direction: inbound, protocol: tcp, port_min: 22, port_max: 22, remote: {id: "$${jump.id}"}}]
  - method: POST
    path: /v1/security_groups/$${gpus.id}/rules
    body: {direction: inbound, protocol: icmp_tcp_udp, remote: {id: "$${gpus.id}"}}
  - {name: images, method: GET, path: /v1/images}
  - name: network
    method: POST
    path: /v1/cluster_networks
    body: {name: rdma, profile: {name: hopper-1}, vpc: *vpc, zone: *zone}
  - name: rails
    count: 8
    method: POST
    path: /v1/cluster_networks/$${network.id}/subnets
    body: {name: "rail-$${index}", total_ipv4_address_count: 2048}
  - name: bastion
    method: POST
    path: /v1/instances
    body: &instance
      name: bastion
      image: {id: "$${images.images.0.id}"}
      vpc: *vpc
      zone: *zone
      primary_network_attachment:
        virtual_network_interface: {name: bastion, subnet: &subnet {id: "$${subnet.id}"}, security_groups: [{id: "$${jump.id}"}]}
  - name: gpu
    count: 2
    method: POST
    path: /v1/instances
    body: &h100
      <<: *instance
      name: gpu-$${index}
      profile: {name: gx3d-160x1792x8h100}
      primary_network_attachment:
        virtual_network_interface: {name: "gpu-$${index}", subnet: *subnet, security_groups: [{id: "$${gpus.id}"}]}
      cluster_network_attachments:
        - cluster_network_interface: {subnet: {id: "$${rails.0.id}"}}
        - cluster_network_interface: {subnet: {id: "$${rails.1.id}"}}
        - cluster_network_interface: {subnet: {id: "$${rails.2.id}"}}
        - cluster_network_interface: {subnet: {id: "$${rails.3.id}"}}
        - cluster_network_interface: {subnet: {id: "$${rails.4.id}"}}
        - cluster_network_interface: {subnet: {id: "$${rails.5.id}"}}
        - cluster_network_interface: {subnet: {id: "$${rails.6.id}"}}
        - cluster_network_interface: {subnet: {id: "$${rails.7.id}"}}
  - name: guest
    method: POST
    path: /v1/instances
    body:
      <<: *h100
      name: guest
      primary_network_attachment: {virtual_network_interface: {name: guest, subnet: *subnet}}
  - ${hole.step}

# Nothing listens on port 22, so a packet that gets through is refused, and one that is filtered meets silence.
jobs:
  - {name: train, kind: all_reduce, nodes: "gpu-0,gpu-1", size: 64MiB}
  - {name: guest-rdma, kind: write, from: guest, to: gpu-0, size: 4KiB, after: train}
  - name: bastion-ssh
    kind: command
    node: bastion
    run: LC_ALL=C timeout 10 bash -c '</dev/tcp/gpu-0/22' 2>&1 | grep -q refused && echo open || echo closed
  - name: guest-ssh
    kind: command
    node: guest
    after: bastion-ssh
    run: LC_ALL=C timeout 1 bash -c '</dev/tcp/gpu-0/22' 2>&1 | grep -q refused && echo open || echo closed
  - name: exposures
    kind: command
    node: gpu-0
    run: >-
      ${quoted.railyard} plan --format json | jq '.exposures | length'

expect:
  - train.busbw_gbs >= 100
  - bastion-ssh.output == open
  - guest-ssh.output == closed
  - guest-rdma.status == unreachable
  - exposures.output == 0
