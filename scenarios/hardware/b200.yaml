# An HGX B200 node: eight Blackwell GPUs, with twice the H100's NVLink and the same NICs. h100.yaml explains the
# sources. What is not here is assumed to be as on an H100 node.
base: h100
gpu:
  name: NVIDIA B200   # published: as nvidia-smi names it
  memory: 183359MiB   # published: as nvidia-smi shows it; sold as 180 GB
  device_id: 10497    # published: 0x2901 in the PCI ID repository
  capability: 10      # published: CUDA's compute capability is 10.0
  compute:
    bf16_tflops: 2250         # published: NVIDIA's Blackwell datasheet, without sparsity
    fp8_tflops: 4500          # published: the same
    memory_rate: 8000GB/s     # published: the DGX B200 datasheet
    multiprocessors: 148      # published: as CUDA reports them
    fitted_on: NVIDIA GB200   # fitted: the same chip; no training run on a B200 was compared
    bf16_efficiency: 53.3%    # fitted: as for the H100
    fp8_efficiency: 47.3%     # fitted: the same
    attention_efficiency: 43% # assumed: below the H100's by as much as bf16_efficiency is

nvlink:
  rate: 680GB/s            # fitted: rings in one node reach 674 to 682, of 900 nominal
  nvls_rate: 542GB/s       # fitted: on eight GPUs
  nvls_tree_rate: 494GB/s  # assumed: the same share of nvls_rate as on the H100

nccl:
  one_node: {ll: 282GB/s, tree_ll128: 73.4GB/s, tree: 77.4GB/s}   # tuning: Blackwell's are twice Hopper's
  two_nodes: {tree_ll128: 73.4GB/s, tree: 82.8GB/s}               # tuning: between nodes, LL depends on the host alone
  more_nodes: {tree_ll128: 58GB/s, tree: 72GB/s}                  # tuning
  ring_ll128_rate: 73.4GB/s    # tuning
  nvls_estimate: 80GB/s        # tuning: the speed that the search finds for each GPU
  nvls_estimate_most: 90GB/s   # tuning: the fastest that the search tries
  nvls_efficiency: 0.74        # tuning: nvlsEfficiency, which later releases of NCCL have for Blackwell
