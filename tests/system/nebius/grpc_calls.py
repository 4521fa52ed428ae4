"""Every gRPC method and refusal, on the testbed that nebius_grpc_test.sh starts. Then the history is replayed."""
import re
from pathlib import Path
from typing import Any

from nebius_client import (CLUSTERS, DISKS, FILES, INSTANCES, NETWORKS, OPERATIONS, PROJECT, SUBNETS, Client, Message,
                           connect, disk, pack, railyard, resource, run)

FILESYSTEMS = "compute.v1.FilesystemService"
IMAGES = "compute.v1.ImageService"
ALLOCATIONS = "vpc.v1.AllocationService"
EXCHANGE = "iam.v1.TokenExchangeService/Exchange"
GROUPS = {CLUSTERS: "compute gpu-cluster", INSTANCES: "compute instance", DISKS: "compute disk",
          NETWORKS: "vpc network", SUBNETS: "vpc subnet"}


def instance(client: Client, name: str, cluster: str, **more: Any) -> Message:
    subnet = client.list_all(SUBNETS)[0]["metadata"]["id"]
    return resource(name, {
        "resources": {"platform": "gpu-h100-sxm", "preset": "8gpu-128vcpu-1600gb"},
        "gpu_cluster": {"id": cluster},
        "boot_disk": {"attach_mode": "READ_WRITE", "managed_disk": {"name": f"{name}-boot", "spec": disk("")["spec"]}},
        "network_interfaces": [{"name": "eth0", "subnet_id": subnet, "ip_address": {}}], **more})


def check_reading(client: Client, service: str, parent: str = PROJECT) -> None:
    items = client.list_all(service, parent)
    assert items and client.list_all(service, parent, page_size=1) == items
    metadata = items[-1]["metadata"]
    assert client.get(service, metadata["id"]) == items[-1]
    assert client.call(f"{service}/GetByName", {"parent_id": parent, "name": metadata["name"]}) == items[-1]
    client.refused("NOT_FOUND", "nothing", f"{service}/GetByName", {"parent_id": parent, "name": "nothing"})
    client.refused("INVALID_ARGUMENT", "parent_id: value is required", f"{service}/List", {})


def check_life(client: Client, service: str, request: Message, deletes: bool = True) -> None:
    """Creates, reads, updates and deletes one."""
    made = client.change(f"{service}/Create", request)
    client.refused("ALREADY_EXISTS", request["metadata"]["name"], f"{service}/Create", request)
    check_reading(client, service, request["metadata"]["parent_id"])
    before = client.get(service, made)
    assert request["spec"].keys() <= before["spec"].keys(), before
    client.change(f"{service}/Update", {"metadata": before["metadata"], "spec": before["spec"]}, x_resetmask="*")
    labels = {"team": "vision", "empty": ""}
    client.change(f"{service}/Update", {"metadata": {"id": made, "labels": labels}})
    after = client.get(service, made)
    assert after["metadata"]["labels"] == labels and after["spec"] == before["spec"], after
    operations = client.call(f"{OPERATIONS}/List", {"resource_id": made})["operations"]
    assert [operation["description"].split()[0] for operation in operations] == ["Update", "Update", "Create"]
    assert client.get(OPERATIONS, operations[1]["id"]) == operations[1]
    if service.startswith("compute"):
        page = client.call(f"{service}/ListOperationsByParent", {"parent_id": PROJECT, "page_size": 1})
        assert page["operations"] == operations[:1] and page["next_page_token"]
    if deletes:
        client.change(f"{service}/Delete", {"id": made})
        status = client.refused("NOT_FOUND", made, f"{service}/Get", {"id": made})
        assert status["details"][0]["resource_not_found"] == {"resource_id": made}


def check_tokens(client: Client) -> None:
    listing = {"parent_id": PROJECT}
    client.refused("UNAUTHENTICATED", "no bearer token", f"{DISKS}/List", listing, authorization="")
    client.refused("UNAUTHENTICATED", "no bearer token", f"{DISKS}/List", listing, authorization=client.token)
    client.refused("UNAUTHENTICATED", "not this testbed's", f"{DISKS}/Create", disk("x"), authorization="Bearer x")
    request = {"grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
               "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
               "subject_token_type": "urn:ietf:params:oauth:token-type:jwt", "subject_token": "e30.e30.c2ln"}
    answer = client.call(EXCHANGE, request, authorization="")
    assert answer["token_type"] == "Bearer" and int(answer["expires_in"]) > 0
    assert client.call(f"{DISKS}/List", listing, authorization=f"Bearer {answer['access_token']}") == {}
    client.refused("INVALID_ARGUMENT", "grant_type", EXCHANGE, {**request, "grant_type": "password"})
    client.refused("UNAUTHENTICATED", "JWT", EXCHANGE, {**request, "subject_token": "e30.e30."})
    client.refused("UNIMPLEMENTED", "actor_token", EXCHANGE, {**request, "actor_token": "x"})


def check_decoding(client: Client) -> None:
    create = f"{DISKS}/Create"
    good = pack(create, disk("name"))
    for text, body in [("does not parse", good[:-1]),
                       ("the request sets field number 9", good + b"\x48\x01"),
                       ("spec sets field number 15", b"\x12\x02\x78\x01"),
                       ("spec.type: 77", b"\x12\x02\x30\x4d"),
                       ("metadata.name must be UTF-8", good.replace(b"name", b"na\xffe")),
                       ("without a NUL", good.replace(b"name", b"na\0e")),
                       ("metadata.parent_id: value is required", b"")]:
        client.refused("INVALID_ARGUMENT", text, create, body)
    client.refused("INVALID_ARGUMENT", "too many fields", f"{INSTANCES}/Create",
                   b"\x12\x80\x80\x20" + b"\x22\x00" * (1 << 18))
    client.refused("INVALID_ARGUMENT", "spec.type", create, resource("x", {"size_gibibytes": 1}))
    client.refused("INVALID_ARGUMENT", "page_token", f"{DISKS}/List", {"parent_id": PROJECT, "page_token": "x"})
    client.refused("INVALID_ARGUMENT", "invalid id", f"{OPERATIONS}/Get", {"id": "x"})
    client.refused("NOT_FOUND", "operation", f"{OPERATIONS}/Get", {"id": "computeoperation-e00nothing"})
    for method in (f"{INSTANCES}/BatchGet", f"{SUBNETS}/Create", "mk8s.v1.ClusterService/List"):
        client.refused("UNIMPLEMENTED", method, method, b"")
    assert client.list_all(DISKS) == []


def check_topology(client: Client, cluster: str) -> None:
    """There are three nodes, two to an SU."""
    begun = client.call(f"{INSTANCES}/Create", instance(client, "w0", cluster))
    assert "status" not in begun and "finished_at" not in begun, begun
    ids = [client.wait(begun)["resource_id"]]
    ids += [client.change(f"{INSTANCES}/Create", instance(client, name, cluster)) for name in ("w1", "w2")]
    members = client.get(CLUSTERS, cluster)["status"]["infiniband_topology_path"]["instances"]
    paths = [client.get(INSTANCES, one)["status"]["infiniband_topology_path"]["path"] for one in ids]
    assert members == [{"instance_id": one, "path": path} for one, path in zip(ids, paths)]
    assert [len({path[tier] for path in paths}) for tier in range(3)] == [1, 1, 2]
    status = client.refused("RESOURCE_EXHAUSTED", "not enough", f"{INSTANCES}/Create", instance(client, "w3", cluster))
    assert status["code"] == 8 and status["details"][0]["retry_type"] == "NOTHING", status
    client.refused("FAILED_PRECONDITION", "not empty", f"{CLUSTERS}/Delete", {"id": cluster})
    client.change(f"{INSTANCES}/Stop", {"id": ids[2]})
    assert client.get(INSTANCES, ids[2])["status"]["state"] == "STOPPED"
    client.change(f"{INSTANCES}/Start", {"id": ids[2]})
    assert client.get(INSTANCES, ids[2])["status"]["state"] == "RUNNING"
    client.change(f"{INSTANCES}/Delete", {"id": ids[2]})


def check_surroundings(client: Client) -> None:
    source = client.change(f"{DISKS}/Create", disk("source"))
    subnet = client.list_all(SUBNETS)[0]["metadata"]["id"]
    check_life(client, FILESYSTEMS, resource("brief", {"size_gibibytes": 10, "type": "WEKA"}))
    check_life(client, IMAGES, resource("brief", {"source_disk_id": source, "unsupported_platforms": {"cpu-e2": "old"}}))
    check_life(client, ALLOCATIONS, resource("brief", {"ipv4_public": {"subnet_id": subnet}}))
    public = client.call(f"{IMAGES}/ListPublic", {"region": "eu-north1"})["items"][0]
    assert client.call(f"{IMAGES}/GetLatestByFamily", {"image_family": public["spec"]["image_family"]}) == public
    profile = client.call("iam.v1.ProfileService/Get", {})
    assert profile == railyard("nebius", "iam", "whoami")
    tenant = profile["user_profile"]["tenants"][0]["tenant_id"]
    for version in ("v1", "v2"):
        check_life(client, f"iam.{version}.ProjectService", resource(f"p-{version}", {"region": "eu-west1"}, tenant), False)
    client.refused("UNIMPLEMENTED", "filter", f"{DISKS}/List", {"parent_id": PROJECT, "filter": "name='x'"})


def check_attachments(client: Client, cluster: str) -> None:
    """Every part of an instance's spec comes back, and is taken again as it came."""
    subnet, other = (client.list_all(SUBNETS, project)[0] for project in (PROJECT, "project-e00other"))
    assert client.call(f"{SUBNETS}/ListByNetwork", other["spec"]) == {"items": [other]}
    near, far = (client.change(f"{ALLOCATIONS}/Create", resource(name, {"ipv4_private": {"subnet_id": one["metadata"]["id"]}}))
                 for name, one in (("near", subnet), ("far", other)))
    listed = client.call(f"{ALLOCATIONS}/ListBySubnet", {"subnet_id": other["metadata"]["id"]})
    assert listed == {"items": [client.get(ALLOCATIONS, far)]}
    shared = client.change(f"{FILESYSTEMS}/Create", resource("shared", {"size_gibibytes": 1, "type": "VAST"}))
    request = instance(client, "whole", cluster, stopped=True, local_disks={"passthrough_group": {"requested": True}},
                       preemptible={"on_preemption": "STOP", "priority": 3}, recovery_policy="FAIL",
                       filesystems=[{"attach_mode": "READ_ONLY", "mount_tag": "t", "existing_filesystem": {"id": shared}}])
    request["spec"]["boot_disk"]["managed_disk"]["spec"] = {
        "size_gibibytes": "93", "type": "NETWORK_SSD_IO_M3", "disk_encryption": {"type": "DISK_ENCRYPTION_MANAGED"},
        "source_image_family": {"image_family": "ubuntu24.04-cuda13.0"}}
    interface = request["spec"]["network_interfaces"][0]
    interface.update(public_ip_address={"static": True}, aliases=[{"allocation_id": far}])
    client.refused("INVALID_ARGUMENT", "not a private one", f"{INSTANCES}/Create", request)
    interface["aliases"] = [{"allocation_id": near}]
    made = client.get(INSTANCES, client.change(f"{INSTANCES}/Create", request))
    assert made["spec"] == request["spec"], made
    assert client.get(ALLOCATIONS, near)["status"]["assignment"]["network_interface"]["type"] == "ALIAS"
    assert client.get(FILESYSTEMS, shared)["status"]["read_only_attachments"] == [made["metadata"]["id"]]
    client.change(f"{INSTANCES}/Update", {"metadata": made["metadata"], "spec": made["spec"]}, x_resetmask="spec.*.*")
    again = client.get(INSTANCES, made["metadata"]["id"])
    assert (again["spec"], again["status"]) == (made["spec"], made["status"]), again
    client.change(f"{INSTANCES}/Delete", {"id": made["metadata"]["id"]})
    assert client.get(ALLOCATIONS, near)["status"]["state"] == "ALLOCATED"


def check_reset_masks(client: Client, cluster: str) -> None:
    disks = [{"attach_mode": "READ_WRITE", "existing_disk": {"id": client.change(f"{DISKS}/Create", disk(name))},
              "device_id": name} for name in ("one", "two")]
    request = instance(client, "masked", cluster, stopped=True, hostname="host", secondary_disks=disks,
                       cloud_init_user_data="#!/bin/sh\necho ${HOME} 'é'\n",
                       reservation_policy={"policy": "STRICT", "reservation_ids": ["capacityblockgroup-e00a"]})
    request["metadata"]["labels"] = {"a": "1", "b": "2"}
    made = client.change(f"{INSTANCES}/Create", request)
    method = f"{INSTANCES}/Update"

    def update(mask: str, spec: Message, **metadata: Any) -> Message:
        client.change(method, {"metadata": {"id": made, **metadata}, "spec": spec}, x_resetmask=mask)
        return client.get(INSTANCES, made)

    spec = client.get(INSTANCES, made)["spec"]
    found = update("", {"hostname": ""}, labels={"c": "3"})
    assert found["spec"] == spec and found["metadata"]["labels"] == {"c": "3"}
    found = update('metadata.(parent_id, "labels"), spec.(hostname,hostnames,of_a_later_version.x)', {})
    del spec["hostname"]
    assert found["spec"] == spec and "labels" not in found["metadata"] and found["metadata"]["parent_id"] == PROJECT
    found = update("spec.secondary_disks.1.device_id", {"secondary_disks": [{}, {}]})
    assert [one.get("device_id") for one in found["spec"]["secondary_disks"]] == ["one", None]
    found = update("spec.secondary_disks.*.device_id", {"secondary_disks": [{}]})
    assert found["spec"]["secondary_disks"] == [{"attach_mode": "READ_WRITE", "existing_disk": disks[0]["existing_disk"]}]
    assert "secondary_disks" not in update("spec.secondary_disks", {})["spec"]
    found = update("spec.reservation_policy.reservation_ids", {"reservation_policy": {}})
    assert found["spec"]["reservation_policy"] == {"policy": "STRICT"}
    assert "reservation_policy" not in update("spec.reservation_policy.policy", {})["spec"]

    bare = {"metadata": {"id": made}, "spec": {}}
    for text, mask in [("cannot change", "spec.gpu_cluster"), ("value is required", "spec"), ("character 6", "spec..a"),
                       ("or )", "spec.(a"), ("too deeply", "(" * 99), ("too many", ".".join(["(a,b)"] * 20)),
                       ('mean "hostname"', "spec.hostnme"), ('mean "secondary_disks"', "spec.secondaryDisks"),
                       ('mean "metadata.labels"', "labels"), ('mean "device_id"', "spec.secondary_disks.*.deviceid"),
                       ("an index or *", "spec.secondary_disks.device_id")]:
        client.refused("INVALID_ARGUMENT", text, method, bare if mask != "spec" else {"metadata": {"id": made}},
                       x_resetmask=mask)
    client.refused("ABORTED", "resource_version", method, {"metadata": {"id": made, "resource_version": 1}})
    grown = disks[0]["existing_disk"]
    assert isinstance(grown, dict)
    client.change(f"{DISKS}/Update", {"metadata": grown, "spec": {"size_bytes": 1 << 40}})
    assert client.get(DISKS, grown["id"])["spec"].keys() & {"size_bytes", "size_gibibytes"} == {"size_bytes"}


def check_idempotency(client: Client) -> None:
    made = client.change(f"{DISKS}/Create", disk(""), x_idempotency_key="first")
    count = len(client.list_all(DISKS))
    assert client.change(f"{DISKS}/Create", disk(""), x_idempotency_key="first") == made
    client.refused("INVALID_ARGUMENT", "another request", f"{DISKS}/Create", disk("other"), x_idempotency_key="first")
    client.refused("INVALID_ARGUMENT", "hyphens", f"{DISKS}/Create", disk(""), x_idempotency_key="a b")
    assert len(client.list_all(DISKS)) == count
    assert client.call(f"{DISKS}/Get", {"id": made}, x_idempotency_key="first")["metadata"]["id"] == made
    update = {"metadata": {"id": made}}
    client.change(f"{DISKS}/Update", update, x_idempotency_key="third")
    client.refused("INVALID_ARGUMENT", "another request", f"{DISKS}/Update", update, x_idempotency_key="third",
                   x_resetmask="metadata.labels")
    client.refused("NOT_FOUND", "disk", f"{DISKS}/Delete", {"id": made + "x"}, x_idempotency_key="second")
    for _ in range(2):
        assert client.change(f"{DISKS}/Delete", {"id": made}, x_idempotency_key="second") == made


def check_injection(client: Client, cluster: str) -> None:
    by_name = {"parent_id": PROJECT, "name": "default-network"}
    status = client.refused("RESOURCE_EXHAUSTED", "too many requests", f"{NETWORKS}/GetByName", by_name)
    assert status["details"] == [{"@type": "type.googleapis.com/nebius.common.v1.ServiceError", "service": "vpc",
                                  "code": "TooManyRequests", "retry_type": "CALL",
                                  "too_many_requests": {"violation": status["message"]}}], status
    client.refused("INTERNAL", "as the scenario asks", f"{SUBNETS}/GetByName", by_name)
    operation = client.wait(client.call(f"{INSTANCES}/Create", instance(client, "doomed", cluster)))
    assert operation["status"]["code"] == 8
    assert client.get(INSTANCES, operation["resource_id"])["status"]["state"] == "STOPPED"


def without_times(value: Any) -> str:
    return re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", "TIME", repr(value))


def normal(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: normal(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [normal(item) for item in value]
    return value.replace("000Z", "Z").replace(".000Z", "Z") if isinstance(value, str) else value


def check_both_doors(client: Client) -> None:
    for service, group in GROUPS.items():
        printed = railyard("nebius", *group.split(), "list")["items"]
        assert normal(client.list_all(service)) == normal(printed), (client.list_all(service), printed)


def check_replay(client: Client) -> None:
    run("nebius", "compute", "disk", "create", "--name", "typed", "--size-gibibytes", "1", "--type", "network_ssd")
    before = [client.list_all(service) for service in GROUPS]
    Path("history.yaml").write_text(run("history"))
    run("down", "--purge")
    run("up", "history.yaml", "--listen", "127.0.0.1:0")
    client = connect()
    after = [client.list_all(service) for service in GROUPS]
    assert without_times(normal(after)) == without_times(normal(before)), (before, after)


def check_busy(client: Client) -> None:
    """A cluster takes an hour to delete."""
    doomed = client.change(f"{CLUSTERS}/Create", resource("slow", {"infiniband_fabric": "fabric-3"}))
    operation = client.call(f"{CLUSTERS}/Delete", {"id": doomed})
    assert "status" not in client.get(OPERATIONS, operation["id"])
    client.refused("ABORTED", operation["id"], f"{CLUSTERS}/Delete", {"id": doomed})


def main() -> None:
    client = connect()
    check_tokens(client)
    check_decoding(client)
    cluster = client.change(f"{CLUSTERS}/Create", resource("train", {"infiniband_fabric": "fabric-3"}))
    check_injection(client, cluster)
    check_topology(client, cluster)
    check_life(client, CLUSTERS, resource("brief", {"infiniband_fabric": "fabric-2"}), deletes=False)
    check_life(client, DISKS, disk("brief"))
    check_life(client, INSTANCES, instance(client, "brief", cluster))
    check_reading(client, NETWORKS)
    check_reading(client, SUBNETS)
    check_surroundings(client)
    check_attachments(client, cluster)
    check_reset_masks(client, cluster)
    check_idempotency(client)
    check_both_doors(client)
    answered = client.answered
    check_replay(client)
    client = connect()
    check_busy(client)
    declared = {f"{file.package.removeprefix('nebius.')}.{service.name}/{method.name}"
                for file in FILES for service in file.service for method in service.method}
    # What was not answered above must be a method that is not served, as in Nebius's own descriptors.
    for method in declared - answered - client.answered:
        client.refused("UNIMPLEMENTED", method, method, b"")
    print(f"{len(answered | client.answered)} of {len(declared)} declared methods were answered")


if __name__ == "__main__":
    main()
