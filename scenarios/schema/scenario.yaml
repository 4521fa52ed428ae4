# The source of `railyard schema`. It is JSON Schema with two additions, which schema.c expands: `choices` are
# names that may be spelled loosely, and `or` lists what else such a key takes. A lab may put a ${reference} in
# place of any value, so each shape lets one through.
$schema: http://json-schema.org/draft-07/schema#
title: Railyard scenario
description: A fabric, the jobs that cross it, what happens to it meanwhile, and what you expect of the outcome.

x-anchors:
  - &map {type: [object, string], pattern: '\$\{', additionalProperties: false, patternProperties: {"^x-": true}}
  - &list {type: [array, string, "null"], pattern: '\$\{'}
  - &text {type: [string, number, boolean]}
  - &texts {type: array, items: *text}
  - &named_texts {type: object, additionalProperties: *text}
  - &names {type: [string, integer, array], items: {type: [string, integer]}}
  - &count {type: [integer, string], minimum: 1, pattern: '^\s*\+?[0-9][-+0-9_.eE]*\s*$|\$\{'}
  - &count_from_0 {<<: *count, minimum: 0}
  - &size
    type: [integer, string]
    minimum: 1
    pattern: '^\s*\+?[0-9.][-+0-9_.eE]*\s*([kKmMgGtTpPeE][iI]?)?([bB]([yY][tT][eE][sS]?)?)?\s*($|\.\.)|\$\{'
    examples: [64KiB, 8MiB, 1GiB]
  - &time
    type: [integer, string]
    minimum: 0
    maximum: 0
    pattern: '^\s*(0|\+?[0-9.][-+0-9_.eE]*\s*[pnumshPNUMSHµμ][a-zA-Z]*)\s*$|\$\{'
    examples: [200us, 5ms, 2s]
  - &fraction {type: [number, string], minimum: 0, maximum: 1, pattern: '^\s*\+?[0-9.][-+0-9_.eE]*\s*%?\s*$|\$\{'}
  - &ratio {type: [number, string], exclusiveMinimum: 0, pattern: '^\s*\+?[0-9.]|\$\{'}
  - &rate
    choices: [SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR, XDR, HDR100, NDR200]
    or:
      - {type: string, pattern: '^\s*\+?[0-9.][-+0-9_.eE]*\s*[kKmMgGtTpPbB]', examples: [400Gb/s]}
      - {type: string, pattern: '^([1248]|12)[xX][-_ ]*([sSdDqQfFeEhHnNxX][dD][rR]|[fF][dD][rR]10)$', examples: [4xNDR]}
  - &flag {type: [boolean, string], pattern: '^([tT][rR][uU][eE]|[fF][aA][lL][sS][eE]|[yY][eE][sS]|[nN][oO])$'}
  - &on_off {choices: ["off", "on"], or: [*flag]}
  - &mtu
    description: "The payload of a packet, in bytes."
    anyOf: [{enum: [256, 512, 1024, 2048, 4096]}, {<<: *size, type: string, examples: []}]
  - &placement {choices: [pack, spread, random]}
  - &transition_base {choices: [instant, real], or: [*time]}
  - &quota_base {choices: [generous, ibm]}
  - &host
    pcie: {<<: *text, description: "The slot of each NIC: a generation, a width or both.", examples: [Gen4, x8, Gen4 x8]}
    gpudirect: {<<: *on_off, description: Whether NICs reach GPU memory directly.}
    slowdown: {<<: *ratio, minimum: 1, maximum: 1000, description: How many times slower the node computes.}
  - &running
    routing: {description: How packets choose among paths; static unless set., choices: [static, ecmp, adaptive]}
    congestion_control:
      description: FECN and BECN on InfiniBand, ECN and DCQCN on RoCE; off unless set.
      choices: ["off", "on", dcqcn, ecn, fecn]
      or: [*flag]
    lanes:
      <<: *count
      description: How many virtual lanes there are, or a list that sets each apart.
      type: [integer, string, array]
      maximum: 15
      items:
        <<: *map
        properties:
          sl: {<<: *names, description: Its service level or levels; by default its position from 0.}
          weight: {<<: *count, maximum: 255, description: Its share among busy lanes of one priority.}
          priority: {description: A high lane goes before every low one., choices: [low, high], or: [*flag]}
  - &made_and_deleted
    <<: *map
    description: How long a resource of this kind takes.
    properties: &create_delete
      create: {<<: *time, description: The time to create one.}
      delete: {<<: *time, description: The time to delete one.}
  - &quota {<<: *count_from_0, description: The most that may exist at once.}

# What schema.c makes a job kind's own keys from.
x-shapes:
  count: *count
  size: *size
  time: *time
  fraction: *fraction
  on_off: *on_off
  text: *text
  choice: {choices: []}
  map: &keys {<<: *map, required: [], properties: {}}
  list: {<<: *list, minItems: 1, items: *keys}
  model:
    <<: *keys
    type: [object, string]
    pattern: .
    examples: [llama-3.1-8b, llama-3.1-70b, llama-3.1-405b, mixtral-8x7b, deepseek-v3]

<<: *map
type: object
properties:
  version: {<<: *count, maximum: 1, description: The version of the file format., default: 1}
  description: {<<: *text, description: Printed above the results.}
  seed: {<<: *count_from_0, description: The only source of chance., default: 1}
  engine: {description: The flow engine is fast; the packet engine follows every packet., choices: [flow, packet]}
  datapath: {description: "What carries command jobs: drop-in libraries, or guests with Soft-RoCE.", choices: [soft, rxe]}
  private_tmp: {<<: *on_off, description: Gives each node a /tmp of its own.}
  gpus: {<<: *on_off, description: "Gives each soft node emulated GPUs, with NCCL and nvidia-smi."}
  replay: {<<: *on_off, description: "Makes `up` put every event in force, as a history needs."}

  fabric:
    <<: *map
    description: The nodes, switches and cables. Only `railyard apply` goes without.
    properties:
      <<: [*running, *host]
      preset:
        description: A shipped design, or the path of a file of these keys. Keys beside it win.
        choices: [fat-tree, gb200-nvl72, hopper-1, hopper-1-roce, nebius, superpod, superpod-b200]
        or: [{type: string, pattern: "[./]"}]
      import: {type: string, description: "The path of an ibnetdiscover dump, topology.conf or Nebius cluster."}
      hardware:
        description: The GPUs, NVLink and NICs of a node. A shipped kind, or the path of a file of the same keys.
        choices: [h100, h200, b200, gb200]
        or: [{type: string, pattern: "[./]"}]
      nodes: {<<: *count, description: How many nodes there are.}
      rails: {<<: *count, description: NICs in a node.}
      radix: {<<: *count, minimum: 2, description: Ports on a switch.}
      nodes_per_su: {<<: *count, description: Nodes in a scalable unit.}
      sus_per_pod: {<<: *count, description: Scalable units in a POD.}
      oversubscription:
        <<: [*ratio, *map]
        type: [number, string, object]
        description: "A leaf's downlinks for each uplink, or each tier's; 1:7 and 7:1 are the same."
        examples: ["2:1"]
        properties:
          leaf: {<<: *ratio, description: "A leaf's downlinks for each uplink."}
          spine: {<<: *ratio, description: "A spine's downlinks for each uplink to the core."}
      wiring:
        description: Which NICs share a leaf, and whether spines join the rails; rail-optimised unless set.
        choices: [rail-optimised, rail-only, top-of-rack, rail-optimized, tor]
      planes: {<<: *count, description: "Separate fabrics that divide each node's NICs among them."}
      grow_to: {<<: *count, description: The number of nodes to leave room for.}
      link: {<<: *rate, description: The rate or generation of every link.}
      link_layer: {description: InfiniBand or RoCEv2., choices: [infiniband, roce, ib, rocev2, ethernet]}
      link_latency: {<<: *time, description: The latency of one cable.}
      switch_latency: {<<: *time, description: The latency of one switch.}
      reroute_delay: {<<: *time, description: From a link or switch changing state to the new routes.}
      mtu: *mtu
      buffer: {<<: *size, description: "One lane's buffer at a switch input."}
      pfc: {<<: *on_off, description: Off makes a RoCE fabric lossy.}
      sharp: {<<: *on_off, description: On lets InfiniBand switches add up all-reduces.}

  networks:
    <<: *list
    description: Isolated address spaces. Nodes that none claims share one named default.
    items:
      <<: *map
      required: [name, nodes]
      properties:
        name: {<<: *text, description: "The network's name."}
        nodes: {<<: *names, description: "Its nodes, as a hostlist such as node[0001-0032]."}
        prefix: {type: string, description: Its IPv4 addresses., default: 10.0.0.0/9}

  jobs:
    <<: *list
    description: The traffic and programs to run.
    items:
      <<: *map
      required: [kind]
      dependencies: {placement: [nodes]}
      # schema.c fills this and the choices of `kind`, and adds each kind's own keys.
      allOf: []
      properties:
        name: {<<: *text, description: What results and expectations call it; by default its kind.}
        kind: {description: "What the job does, which decides its other keys.", choices: []}
        start: {<<: *time, description: "A delay, from the start of the run or from the end of `after`."}
        after: {<<: *names, description: The job or jobs that must end well first.}
        timeout: {<<: *time, description: The longest that it may take.}
        stream: {<<: *count, description: Which of the seed's streams of chance it draws from. By default its number in the list.}
        sl: {<<: *count_from_0, maximum: 15, description: Its service level.}
        from: {<<: *names, description: "The NICs that start the transfers, such as node[0001-0004]/0."}
        to: {<<: *names, description: The NICs at the other end. Lists pair up in order; many to one is an incast.}
        nodes: {<<: *names, description: "A hostlist, or a number of nodes to place; by default all."}
        placement: {<<: *placement, description: How a number of nodes is chosen.}
        node: {<<: *text, description: The node or instance that runs the command.}
        mtu: *mtu
        ib_timeout:
          <<: *count_from_0
          maximum: 31
          description: "As NCCL_IB_TIMEOUT: a try lasts 4.096 us times 2 to this power, and 0 is for ever. 20 for collectives, else 14."
        ib_retries: {<<: *count_from_0, maximum: 7, description: "As NCCL_IB_RETRY_CNT: the tries after the first.", default: 7}

  events:
    <<: *list
    description: Changes to links, switches, nodes or the whole fabric.
    items:
      <<: *map
      properties:
        <<: *host
        at: {<<: *time, description: When it happens; by default at the start.}
        link: {<<: *names, description: "Either end of a link, such as node0001/0 or leaf001/17, or a hostlist."}
        switch: {<<: *names, description: A switch or a hostlist of them.}
        node: {<<: *names, description: A node or a hostlist of them.}
        fabric: {<<: *map, description: New settings for the whole fabric., properties: *running}
        grow: {<<: *count, description: Grows the fabric to this many nodes.}
        recabling: {<<: *time, description: How long the cables that a growth moves are down.}
        rerouted: {<<: *on_off, description: "Routes follow the change of state at once, as they do at time 0."}
        state: {description: Takes the links down or brings them up., choices: [down, up]}
        width:
          description: The lanes that the link trains at.
          choices: [1x, 2x, 4x, 8x, 12x]
          or: [{type: integer, enum: [1, 2, 4, 8, 12]}, {type: string, pattern: "^[xX]?(1|2|4|8|12)$"}]
        rate: {<<: *rate, description: "The link's new rate or generation."}
        loss: {<<: *fraction, description: The chance that a packet is corrupted., examples: [1%]}
        ber: {<<: *fraction, description: A bit error rate., examples: ["1e-9"]}
        delay: {<<: *time, description: "Added to the cable's latency."}
        flap:
          <<: *map
          description: Takes the link down at the start of each period.
          required: [period]
          properties:
            period: {<<: *time, description: From one fall to the next.}
            down: {<<: *time, description: How long it stays down; by default half the period.}
            count: {<<: *count, description: How many times., default: 10}

  expect:
    <<: *list
    description: What must hold for the run to pass.
    items: {type: string, examples: [train.busbw_gbs >= 80, client.status == ok, findings.faults == 0, assumptions.count == 0]}

  cloud:
    <<: *map
    type: [object, string, "null"]
    description: The settings of the emulated clouds.
    properties:
      region: {type: string, description: The IBM region that is served., default: us-east}
      placement: {<<: *placement, description: Which nodes instances get.}
      api_keys:
        <<: *list
        description: The keys that the API accepts; by default one for each role.
        items:
          <<: *map
          required: [key, role]
          properties:
            key: {<<: *text, description: The key as clients send it.}
            role: {description: What it may do., choices: [viewer, operator, editor, administrator]}
      token_lifetime: {<<: *time, description: How long a token lasts., default: 1h}
      quotas:
        <<: *quota_base
        description: No limits, IBM's defaults, or single limits over either.
        or:
          - <<: *map
            properties:
              base: {<<: *quota_base, description: The limits that are not set here.}
              vcpus: *quota
              memory_gb: *quota
              gpus: *quota
              instance_storage_gb: *quota
              volumes: *quota
              cluster_networks: *quota
              cluster_subnets: *quota
              cluster_reserved_ips: *quota
              vpcs: *quota
              subnets: *quota
              address_prefixes: *quota
              reserved_ips: *quota
              floating_ips: *quota
              keys: *quota
              network_acls: *quota
              network_acl_rules: *quota
              security_groups: *quota
              security_group_rules: *quota
              target_groups: *quota
              instance_groups: *quota
              group_members: *quota
      transitions:
        <<: *transition_base
        description: "How long resources take to change: instant, real, one time for all, or a time for each."
        or:
          - *time
          - <<: *map
            properties:
              base: {<<: *transition_base, description: The times that are not set here.}
              instance:
                <<: *made_and_deleted
                properties:
                  <<: *create_delete
                  start: {<<: *time, description: The time to start one.}
                  stop: {<<: *time, description: The time to stop one.}
                  reboot: {<<: *time, description: The time to reboot one.}
              instance_group: *made_and_deleted
              cluster_network: *made_and_deleted
              cluster_network_subnet: *made_and_deleted
              cluster_network_subnet_reserved_ip: *made_and_deleted
              cluster_network_interface: *made_and_deleted
              instance_cluster_network_attachment: *made_and_deleted
              vpc: *made_and_deleted
              subnet: *made_and_deleted
              virtual_network_interface: *made_and_deleted
              floating_ip: *made_and_deleted
              public_gateway: *made_and_deleted
              gpu_cluster: *made_and_deleted
              disk: *made_and_deleted
              filesystem: *made_and_deleted
      inject:
        <<: *list
        description: Calls and starts that are made to fail.
        items:
          <<: *map
          properties:
            status: {description: The HTTP status to fail with., choices: ["429", "500"], or: [{enum: [429, 500]}]}
            call: {type: string, description: A glob over the calls., examples: [POST /v1/instances, nebius *]}
            fail_start: {<<: *text, description: A glob over the names of instances whose start fails.}
            skip: {<<: *count_from_0, description: How many matches pass first.}
            count: {<<: *count, description: How many matches after those may fail; by default all.}
            chance: {<<: *fraction, description: That each of those does., default: 100%}
      instances:
        <<: *list
        description: The instances that `plan` counts against quotas. None is created.
        items:
          <<: *map
          required: [profile]
          properties:
            profile: {type: string, description: An IBM instance profile., examples: [gx3d-160x1792x8h100]}
            count: {<<: *count, description: How many., default: 1}
            attachments: {<<: *count_from_0, description: Cluster network attachments of each.}

  steps:
    <<: *list
    description: Calls to the emulated clouds, made in order before any job.
    items:
      <<: *map
      dependencies: {method: [path], path: [method]}
      properties:
        name: {<<: *text, description: Lets later steps and expectations use its answer.}
        method: {description: "Of a call to IBM's API.", choices: [GET, POST, PATCH, PUT, DELETE]}
        path: {type: string, pattern: '^/|\$\{', description: "Of a call to IBM's API.", examples: [/v1/vpcs]}
        nebius: {type: [string, array], description: "A Nebius command, as a line or a list of words."}
        finish: {<<: *text, description: Ends a transition that an earlier step left under way.}
        grow: {<<: *count, description: "In a replay, makes the growth of the event with this size here."}
        wait: {<<: *on_off, description: "Off leaves the call's transitions under way."}
        body: {type: [object, string], pattern: '\$\{', description: "The call's body, or the command's -f FILE."}
        status: {<<: *count_from_0, maximum: 599, description: The status to expect; by default any success.}
        count: {<<: *count, description: "Repeats it, with ${index} counting from 0."}

  lab:
    <<: *map
    description: Makes the file a lab, for `railyard lab start`.
    required: [title, brief, explanation, solution]
    properties:
      title: {<<: *text, description: One line for the list of labs.}
      brief: {<<: *text, description: What the student is told at the start.}
      explanation: {<<: *text, description: "The cause, which `lab solution` prints."}
      hints: {<<: *texts, description: From the gentlest on.}
      solution: {<<: *texts, description: Shell commands that mend the problem.}
      needs: {<<: *named_texts, description: "Programs, each with the package that has it."}
      files: {<<: *named_texts, description: "Files to hand out, as name and text."}
      ask: {<<: *named_texts, description: Shell commands whose answers the scenario uses.}
      rebuild: {<<: *on_off, description: Each check starts the testbed afresh.}
      conceal: {<<: *on_off, description: "Until it is solved, the testbed withholds what would give the answer away."}
      rules:
        <<: *map
        description: How the goal may be met.
        properties:
          spares: {<<: *count_from_0, description: The most cables and hosts that the student may ever change.}
          faulty_cables: {<<: *count_from_0, description: The most cables in service that are lossy or off their rate.}
          fabric_changes: {<<: *count_from_0, description: The most settings of the fabric that may differ from the start.}
          setting_changes: {<<: *count_from_0, description: The most settings in settings.yaml that may differ from the start.}
          keep: {<<: *texts, description: The settings of the fabric that must stay as they were.}
          culprit: {<<: *names, description: "Ports, of whose links the student must name one."}
      draw: {type: object, description: "What the seed chooses: each a list, a hostlist, or {from, count}."}
      settings:
        type: object
        description: What the student may set in settings.yaml.
        additionalProperties:
          <<: *map
          required: [value, from, help]
          properties:
            value: {description: Its first value.}
            from: {type: [string, array], description: The values that it may take.}
            help: {type: string, description: The comment above it.}
