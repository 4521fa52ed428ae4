# NVIDIA's DGX B200 SuperPOD compute fabric. Its reference architecture has the switches and cables of the H100's:
# eight NDR rails on 64-port QM9700 switches, non-blocking, 32 nodes an SU.
hardware: b200
nodes: 32
rails: 8
radix: 64
oversubscription: 1
link: NDR
link_layer: infiniband
mtu: 4096
