# GB200 NVL72 racks, after NVIDIA's DGX SuperPOD reference architecture for GB200. A node is a tray of four GPUs and
# four NDR NICs. The 18 trays of a rack share NVLink and a leaf for each rail, so a rack is an SU here.
# Inferred: the spines and cores, which are the fewest that keep the fabric non-blocking.
hardware: gb200
nodes: 18
rails: 4
radix: 64
nodes_per_su: 18
oversubscription: 1
link: NDR
link_layer: infiniband
mtu: 4096
