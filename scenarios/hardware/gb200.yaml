# A tray of a GB200 NVL72 rack: four Blackwell GPUs, whose NVLink reaches the rack's other trays. h100.yaml explains
# the sources. What is not here is assumed to be as on a B200 node.
base: b200
gpu:
  name: NVIDIA GB200   # published: as nvidia-smi names it
  memory: 189471MiB    # published: as nvidia-smi shows it
  per_node: 4          # published: the DGX SuperPOD reference architecture for GB200
  device_id: 10561     # published: 0x2941 in the PCI ID repository
  compute:
    bf16_tflops: 2500      # published: NVIDIA's Blackwell datasheet, without sparsity
    fp8_tflops: 5000       # published: the same
    multiprocessors: 152   # published: as CUDA reports them

nvlink:
  domain_nodes: 18     # published: the same reference architecture

pci:
  # A real tray's GPUs hang off its two processors, and share no switch with a NIC.
  nic_addresses: 0008:03:00.0 0009:03:00.0 0018:03:00.0 0019:03:00.0   # assumed: each beside its GPU
  gpu_addresses: 0008:04:00.0 0009:04:00.0 0018:04:00.0 0019:04:00.0   # assumed: a real tray's domains, on other buses
  numa_nodes: 0 0 1 1                                                  # assumed: two GPUs on each processor

nccl:
  # These are for each of a rack's 16 rings, from later releases of NCCL.
  one_node: {tree_ll128: 55.6GB/s, tree: 70GB/s}      # tuning: perChMaxTreeLL128Bws and perChMaxTreeBws
  two_nodes: {tree_ll128: 31.67GB/s, tree: 42.8GB/s}  # tuning
  more_nodes: {tree_ll128: 20GB/s, tree: 24GB/s}      # tuning
  ring_ll128_rate: 40GB/s  # tuning
  stage_rate: 215GB/s      # fitted: on one rack and on twenty
  rack:
    rings: 16              # tuning: the search fills NVLink's 720GB/s with rings of 45GB/s
    heads: 32              # tuning: NCCL_MAX_NVLS_ARITY
    heads_rate: 431GB/s    # fitted: on twenty racks
    nvls_share: 83%        # fitted: on one rack
    stage_most: 4MiB       # tuning: 32 channels of 128 KiB
    stage_whole: 1MiB      # fitted: a stage is already full at 512 MiB, the smallest size measured
