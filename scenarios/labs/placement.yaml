version: 1

lab:
  title: Topology-aware placement with Slurm
  needs: {slurmctld: slurmctld, sbatch: slurm-client, ibnetdiscover: infiniband-diags}
  conceal: on
  rules: {spares: 0}
  draw:
    cluster:
      - {busy: "node[0001-0004,0017-0020,0025-0028]", free: "node[0009-0016]"}
      - {busy: "node[0001-0004,0009-0012,0025-0028]", free: "node[0017-0024]"}
      - {busy: "node[0001-0004,0009-0012,0017-0020]", free: "node[0025-0032]"}
    case:
      - conf: |
          SwitchName=cluster Nodes=node[0001-0032]
        cause: topology.conf put every node on one switch, so Slurm took the first eight free nodes.
      - conf: |
          SwitchName=rack1 Nodes=node[0001-0004,0029-0032]
          SwitchName=rack2 Nodes=node[0005-0012]
          SwitchName=rack3 Nodes=node[0013-0020]
          SwitchName=rack4 Nodes=node[0021-0028]
          SwitchName=top Switches=rack[1-4]
        cause: topology.conf described the racks and not the cables, so Slurm packed the job into a rack that spans two leaves.
  files:
    topology.conf: ${case.conf}
    submit.sh: |
      # Loads topology.conf into a private slurmctld, and asks where the job would run.
      bash ${quoted.home}/slurm-place "$(dirname "$0")/topology.conf" 'node[0001-0032]' \
          --nodes 8 --exclusive --exclude '${cluster.busy}'
  ask:
    nodes: |
      bash ${quoted.home}/slurm-place topology.conf 'node[0001-0032]' --nodes 8 --exclusive --exclude '${cluster.busy}'
  brief: |
    You run a Slurm cluster of 32 nodes, whose leaves have a quarter as much uplink as downlink. An all-to-all on eight
    nodes is slow, though the fabric is healthy and only ${cluster.busy} are taken. A real slurmctld places the job,
    by ${folder}/topology.conf. To see where:
      sh ${folder}/submit.sh

    Goal: `exchange` reaches a bus bandwidth of 43 GB/s on the eight nodes that Slurm chooses, with no cable or host
    changed.
  hints:
    - |
      Traffic inside a leaf has the full rate, and traffic between leaves shares two uplinks. See which ports waited:
        railyard exec node0001 -- ibqueryerrors --report-port
    - |
      Slurm knows only what topology.conf tells it. Compare that with the cables:
        cat ${folder}/topology.conf
        railyard exec node0001 -- iblinkinfo --switches-only | grep -E 'Switch|mlx5'
    - |
      The file needs a line `SwitchName=LEAF Nodes=...` for each leaf, and one `SwitchName=TOP Switches=...` above them.
      Write it yourself, or make it from the output of ibnetdiscover with `railyard topology - --format slurm`.
  explanation: |
    ${case.cause}
    The traffic between the job's two parts had to share the leaves' uplinks, while ${cluster.free} stood free under one leaf.

    Slurm's topology/tree plugin gives a job the lowest switch that can hold it, but never looks at the fabric. Make the
    file from the fabric itself, and again after every recabling. `sbatch --switches=1` lets a job wait for one leaf.
  solution:
    - railyard exec node0001 -- ibnetdiscover | railyard topology - --format slurm >${folder}/topology.conf

fabric: {rails: 1, nodes: 32, nodes_per_su: 8, radix: 10, oversubscription: 4}

jobs:
  - {name: exchange, kind: alltoall, nodes: "${ask.nodes}", size: 32MiB}

expect:
  - exchange.busbw_gbs >= 43
  - exchange.ranks == 8
