version: 1
replay: true
engine: "packet"
seed: 1
fabric: {"preset": "nebius", "nodes": 2, "nodes_per_su": 2}
steps:
  - {"nebius": ["compute", "disk", "create", "--id", "computedisk-e00mine", "--name", "loose", "--size-gibibytes", "1", "--type", "network_ssd", "--source-image-id", "no-such-image", "--format", "jsonpath={.metadata.id}"]}
  - {"nebius": ["compute", "instance", "create", "--name", "old", "--hostname", "GPU_Node.01", "--resources-platform", "cpu-d3", "--resources-preset", "4vcpu-16gb", "--boot-disk-attach-mode", "READ_WRITE", "--boot-disk-managed-disk-name", "boot", "--boot-disk-managed-disk-type", "network_ssd", "--boot-disk-managed-disk-size-gibibytes", "1", "--boot-disk-managed-disk-source-image-family-image-family", "no-such-family", "--secondary-disks", "[{\"attach_mode\":\"READ_WRITE\",\"device_id\":\"a-device-id-of-25-letters\",\"managed_disk\":{\"name\":\"data\",\"spec\":{\"size_gibibytes\":1,\"type\":\"NETWORK_SSD\"}}}]", "--filesystems", "[{\"attach_mode\":\"READ_WRITE\",\"existing_filesystem\":{\"id\":\"computefilesystem-e00none\"}}]", "--recovery-policy", "ALWAYS", "--reservation-policy-policy", "FORBID", "--reservation-policy-reservation-ids", "r", "--network-interfaces", "[{\"name\":\"ETH_0\",\"subnet_id\":\"vpcsubnet-e0056edxv51rd4eyh7\",\"ip_address\":{\"allocation_id\":\"mine\"},\"public_ip_address\":{\"allocation_id\":\"vpcallocation-e00none\"}},{\"name\":\"ETH_0\",\"subnet_id\":\"vpcsubnet-e0056edxv51rd4eyh7\",\"ip_address\":{}}]", "--format", "jsonpath={.metadata.id}"]}
  - {"nebius": ["compute", "instance", "stop", "computeinstance-e00sscqws902ygk7vj", "--format", "jsonpath={.metadata.id}"]}
  - {"nebius": ["compute", "instance", "update", "computeinstance-e00sscqws902ygk7vj", "--resources-platform", "cpu-e2", "--service-account-id", "sa", "--recovery-policy", "FAIL", "--preemptible-on-preemption", "STOP", "--secondary-disks", "[{\"attach_mode\":\"READ_WRITE\",\"device_id\":\"a-device-id-of-25-letters\",\"managed_disk\":{\"name\":\"data\",\"spec\":{\"size_gibibytes\":1,\"type\":\"NETWORK_HDD\"}}}]", "--format", "jsonpath={.metadata.id}"]}
  - {"nebius": ["compute", "disk", "update", "computedisk-e00pd6hxf36jgm3y9b", "--labels", "a=b", "--format", "jsonpath={.metadata.id}"]}
  - {"nebius": ["compute", "instance", "start", "computeinstance-e00sscqws902ygk7vj", "--format", "jsonpath={.metadata.id}"]}
