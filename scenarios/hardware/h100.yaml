# An HGX H100 node. Each figure says where it is from:
#   published  stated by its maker or by a paper
#   tuning     src/graph/tuning.cc, search.cc or enqueue.cc of NCCL 2.26, for Hopper
#   fitted     chosen so that the model matches the published runs that the manual's page on collectives credits
#   assumed    without a source
gpu:
  name: NVIDIA H100 80GB HBM3   # published: as nvidia-smi names it
  memory: 80GiB                 # published: NVIDIA's H100 datasheet
  per_node: 8                   # published: the DGX SuperPOD reference architecture, RA-11333-001
  device_id: 9008               # published: 0x2330 in the PCI ID repository
  capability: 9                 # published: CUDA's compute capability is 9.0
  compute:
    bf16_tflops: 989            # published: the datasheet's figure for the SXM module, without sparsity
    fp8_tflops: 1979            # published: the same
    memory_rate: 3350GB/s       # published: the same
    multiprocessors: 132        # published: NVIDIA's H100 architecture paper
    fitted_on: NVIDIA H100 80GB HBM3   # fitted
    bf16_efficiency: 68.7%      # fitted: to bench/published/training.csv, by bench/training_accuracy.py --fit
    fp8_efficiency: 66.5%       # fitted: the same
    tp_overlap: 44.6%           # fitted: the same
    attention_efficiency: 55%   # assumed: those runs cannot tell it from the products' efficiency
    memory_efficiency: 80%      # assumed
    kernel_time: 4us            # assumed

nvlink:
  domain_nodes: 1          # published: NVLink ends at the board
  rate: 360GB/s            # fitted: rings in one node level off at 355 to 368, of 450 nominal
  nvls: on                 # published: NCCL has NVLS from the third generation of NVSwitch
  nvls_rate: 308GB/s       # fitted: through the switch's reduction, in one node
  nvls_tree_rate: 281GB/s  # fitted: the same with a tree between nodes behind it
  links: 18                # published: nvidia-smi shows NV18 between the GPUs

nic:
  name: ConnectX-7         # published: RA-11333-001
  # The two latencies are what remains of the 2.8 us (InfiniBand) and 3.6 us (RoCE) that 64 bytes take under one leaf
  # once the switch and cables are taken out.
  send_latency: 1250ns     # fitted: "Insights into DeepSeek-V3", ISCA 2025, table 5
  receive_latency: 1000ns  # fitted: the same table; how the two share their sum is assumed
  # With one write in flight a message takes 6.25 us beyond its serialisation, of which a RoCE switch and its cables,
  # twice, are 2.3 us.
  turnaround: 3950ns       # fitted: github.com/NVIDIA/nccl/issues/2409
  message_gap: 335ns       # fitted: 3 million messages a second, from ib_write_bw as published for Azure AKS and GKE
  outstanding_reads: 16    # published: max_qp_rd_atom of ConnectX adapters
  device_id: 4129          # published: 0x1021, which ibstat shows as MT4129
  board_id: MT_0000000838  # published: the PSID of the one-port card MCX75310AAS-NEAT
  firmware: 28.39.1002     # assumed: a ConnectX-7 release

pci:
  # NIC N and GPU N share a switch.
  nic_addresses: >-        # published: the DGX H100 User Guide, table 6, whose interface names hold the buses
    0000:18:00.0 0000:40:00.0 0000:4f:00.0 0000:5e:00.0 0000:9a:00.0 0000:c0:00.0 0000:ce:00.0 0000:dc:00.0
  gpu_addresses: >-        # published: as nvidia-smi lists them on such a node
    0000:1b:00.0 0000:43:00.0 0000:52:00.0 0000:61:00.0 0000:9d:00.0 0000:c3:00.0 0000:d1:00.0 0000:df:00.0
  numa_nodes: 0 0 0 0 1 1 1 1   # published: the same table

nccl:
  ll:
    ring: {launch: 6.6us, nvlink: 0.6us, network: 2.7us}   # tuning: baseLat and hwLat
    tree: {launch: 6.8us, nvlink: 0.6us, network: 5us}     # tuning
    loaded_step: 0                                         # assumed: LL carries too little to load a ring
  ll128:
    ring: {launch: 14us, nvlink: 1.9us, network: 4us}      # tuning
    tree: {launch: 14us, nvlink: 1.25us, network: 8.5us}   # tuning
    loaded_step: 9us                                       # fitted: on 128 nodes
  simple:
    ring: {launch: 8.4us, nvlink: 3.4us, network: 14us}    # tuning
    tree: {launch: 8.4us, nvlink: 4us, network: 14us}      # tuning
    loaded_step: 22us                                      # fitted: on 10 nodes
  one_node: {ll: 141GB/s, tree_ll128: 36.7GB/s, tree: 38.7GB/s}    # tuning: llMaxBws and perChMax*Bws
  two_nodes: {ll: 39GB/s, tree_ll128: 36.7GB/s, tree: 41.4GB/s}    # tuning
  more_nodes: {ll: 20.4GB/s, tree_ll128: 29GB/s, tree: 36GB/s}     # tuning
  ring_ll128_rate: 36.7GB/s    # tuning: perChMaxRingLL128Bws
  nvls_latency: 25us           # tuning: from the launch of an NVLS kernel to its first result
  nvls_estimate: 40GB/s        # tuning: the speed that the search finds for each GPU
  nvls_estimate_most: 60GB/s   # tuning: the fastest that the search tries
  nvls_efficiency: 0.833333333333  # tuning: five sixths
  p2p_channel_rate: 22.5GB/s   # fitted: sendrecv between nodes gets 24.9 with one channel and about 44 with two
  local_sends:
    channels: 32               # fitted: sendrecv in one node starts on 4 channels with 8 GPUs, and on 8 with 4
    channel_share: 6.25%       # fitted: the same 22.5GB/s as between nodes
    least_part: 64KiB          # tuning: an eighth of a chunk of 512 KiB
    most_part: 16MiB           # tuning: 32 chunks
  p2p_message: 3us             # fitted: what each message of an alltoall costs the thread that posts it
  loaded_step_size: 64KiB      # assumed
  stage_most: 16MiB            # tuning: 16 channels of 8 GPUs' 128 KiB
  stage_whole: 1.75MiB         # fitted: on one, two and four nodes
  stage_rate: 200GB/s          # fitted: on the same runs
  sharp_latency: 18us          # tuning: hwLat of NVLS over the network
