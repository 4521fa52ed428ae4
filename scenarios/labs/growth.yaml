version: 1

lab:
  title: From 100 to 500 nodes with no downtime
  rebuild: on
  conceal: on
  draw:
    hardware:
      - {radix: 32, half: 16, leaves: 32, spines: 16}
      - {radix: 40, half: 20, leaves: 25, spines: 20}
      - {radix: 64, half: 32, leaves: 16, spines: 8}
    case:
      - grow_to: 100
        oversubscription: 1
        cause: &few >-
          The first spines had too few ports for the leaves to come. Every leaf must reach every spine, so new spines
          meant pulling live uplinks from the old ones, and the job's connections ran out of retries.
      - {grow_to: 200, oversubscription: 1, cause: *few}
      - grow_to: 500
        oversubscription: 2
        cause: >-
          The design saved spines by giving each leaf half as much uplink as downlink. Nothing moved, but between
          leaves a node got half its rate at best, and mending that later means recabling every leaf.
  settings:
    grow_to: {value: "${case.grow_to}", from: [100, 200, 300, 400, 500], help: The nodes that the first day's spines have ports for}
    oversubscription: {value: "${case.oversubscription}", from: [1, 2, 3], help: A leaf's node ports for each uplink}
  brief: |
    You are to buy a fabric of ${hardware.radix}-port switches for 100 nodes, which must later grow to 500 while a job runs. The
    vendor's design is in ${folder}/settings.yaml. The testbed has built it, started the job and grown it.

    Goal: `production` is not interrupted, no cable moves, nothing is renumbered, and afterwards every flow of `across`
    gets 380 Gb/s. Each check builds your design afresh and grows it, which undoes any change to the live fabric.
  hints:
    - |
      A cable that is moved goes down. See whether any did, and on which switches:
        railyard exec node0001 -- ibqueryerrors --suppress PortXmitWait | grep -B1 -m5 LinkDowned
    - |
      Count the first leaf's cables to nodes and to each spine, and the spines:
        railyard exec node0001 -- iblinkinfo -D 0,1 | grep -oE 'mlx5|spine[0-9]+' | sort | uniq -c
    - |
      A non-blocking leaf has ${hardware.half} nodes and ${hardware.half} uplinks. Work out the leaves for 500 nodes, their uplinks, and the
      spines that those fill. Which of these can be added later without touching a live cable?
  explanation: |
    ${case.cause}

    500 nodes need ${hardware.leaves} leaves of ${hardware.half} nodes and ${hardware.half} uplinks, and ${hardware.spines} spines to share those evenly. Buy all the spines on
    the first day, spread each leaf's uplinks over all of them, and leave their other ports empty. Growing then only
    plugs new leaves into empty ports: the subnet manager gives out new LIDs and routes, and the old ones stay.
  solution:
    - "sed -i 's/^grow_to:.*/grow_to: 500/; s/^oversubscription:.*/oversubscription: 1/' ${folder}/settings.yaml"

fabric:
  rails: 1
  nodes: 100
  radix: ${hardware.radix}
  grow_to: ${settings.grow_to}
  oversubscription: ${settings.oversubscription}

events:
  - {at: 5ms, grow: 500}

jobs:
  - {name: production, kind: write, from: "node[0001-0050]", to: "node[0051-0100]", size: 1GiB}
  - {name: across, kind: write, from: "node[0001-0160]", to: "node[0321-0480]", size: 64MiB, start: 2s}

expect:
  - growth.interrupted_flows == 0
  - growth.cables_moved == 0
  - growth.renumbered == 0
  - across.min_flow_gbps >= 380
