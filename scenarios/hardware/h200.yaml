# An HGX H200 node: the H100's processor, NVLink and NICs, with more memory. h100.yaml explains the sources.
base: h100
gpu:
  name: NVIDIA H200   # published: as nvidia-smi names it
  memory: 141GiB      # published: NVIDIA's H200 datasheet
  device_id: 9013     # published: 0x2335 in the PCI ID repository
  compute:
    memory_rate: 4800GB/s   # published: the same datasheet; no training run on an H200 was compared
