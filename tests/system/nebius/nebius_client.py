"""A gRPC client of the testbed, made from the descriptor set in $NEBIUS_DESCRIPTORS. Messages are dictionaries."""
import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

import grpc  # type: ignore
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory  # type: ignore

Message = dict[str, Any]

PROJECT = "project-e00x4gq7m2ph9rdk5w"
CLUSTERS = "compute.v1.GpuClusterService"
INSTANCES = "compute.v1.InstanceService"
DISKS = "compute.v1.DiskService"
SUBNETS = "vpc.v1.SubnetService"
NETWORKS = "vpc.v1.NetworkService"
OPERATIONS = "common.v1.OperationService"

FILES = descriptor_pb2.FileDescriptorSet.FromString(Path(os.environ["NEBIUS_DESCRIPTORS"]).read_bytes()).file
POOL = descriptor_pool.DescriptorPool()
for file in FILES:
    POOL.Add(file)
FACTORY = message_factory.MessageFactory(POOL)


def run(*words: str) -> str:
    return subprocess.run([os.environ["RAILYARD"], *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def railyard(*words: str) -> Any:
    return json.loads(run(*words, "--format", "json"))


def message_class(name: str) -> Any:
    return FACTORY.GetPrototype(POOL.FindMessageTypeByName(name))


def descriptor_of(method: str) -> Any:
    service, name = method.split("/")
    return POOL.FindServiceByName(f"nebius.{service}").methods_by_name[name]


def as_dictionary(message: Any) -> Message:
    return dict(json_format.MessageToDict(message, preserving_proto_field_name=True, descriptor_pool=POOL))


def pack(method: str, request: Message) -> bytes:
    message = message_class(descriptor_of(method).input_type.full_name)()
    return bytes(json_format.ParseDict(request, message).SerializeToString())


class Refusal(Exception):
    def __init__(self, error: Any) -> None:
        super().__init__(f"{error.code().name}: {error.details()}")
        self.code: str = error.code().name
        packed = dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
        self.status = as_dictionary(message_class("google.rpc.Status").FromString(packed))


class Client:
    def __init__(self, endpoint: str, token: str) -> None:
        assert endpoint.startswith("127.0.0.1:"), endpoint
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        self.channel = grpc.insecure_channel(endpoint, options)
        self.token = token
        self.answered: set[str] = set()

    def call(self, method: str, request: Message | bytes, **headers: str) -> Message:
        """A header's underscores stand for hyphens, and an empty authorization is left out."""
        headers = {"authorization": f"Bearer {self.token}", **headers}
        metadata = [(name.replace("_", "-"), value) for name, value in headers.items() if value or name[0] == "x"]
        body = request if isinstance(request, bytes) else pack(method, request)
        try:
            answer = self.channel.unary_unary(f"/nebius.{method}")(body, metadata=metadata, timeout=60)
        except grpc.RpcError as error:
            raise Refusal(error) from None
        self.answered.add(method)
        return as_dictionary(message_class(descriptor_of(method).output_type.full_name).FromString(answer))

    def refused(self, code: str, text: str, method: str, request: Message | bytes, **headers: str) -> Message:
        """Gives the refusal's google.rpc.Status."""
        try:
            answer = self.call(method, request, **headers)
        except Refusal as refusal:
            assert refusal.code == code and text in str(refusal), f"{method}: {refusal}, not {code}: {text}"
            return refusal.status
        raise AssertionError(f"{method} gave {answer}, not {code}: {text}")

    def wait(self, operation: Message) -> Message:
        deadline = time.monotonic() + 60
        while "status" not in operation:
            assert time.monotonic() < deadline, operation
            time.sleep(0.02)
            operation = self.call(f"{OPERATIONS}/Get", {"id": operation["id"]})
        return operation

    def change(self, method: str, request: Message, **headers: str) -> str:
        """Waits for the operation to succeed, and gives its resource's id."""
        operation = self.wait(self.call(method, request, **headers))
        assert operation["status"] == {} and operation["finished_at"], operation
        return str(operation["resource_id"])

    def get(self, service: str, identifier: str) -> Message:
        return self.call(f"{service}/Get", {"id": identifier})

    def list_all(self, service: str, parent: str = PROJECT, page_size: int = 1000) -> list[Message]:
        items: list[Message] = []
        request = {"parent_id": parent, "page_size": page_size}
        while True:
            page = self.call(f"{service}/List", request)
            assert len(page.get("items", [])) <= page_size
            items += page.get("items", [])
            if "next_page_token" not in page:
                return items
            request["page_token"] = page["next_page_token"]


def connect() -> Client:
    return Client(railyard("status")["nebius_endpoint"], run("nebius", "iam", "get-access-token").strip())


def resource(name: str, spec: Message, parent: str = PROJECT) -> Message:
    return {"metadata": {"parent_id": parent, "name": name}, "spec": spec}


def disk(name: str) -> Message:
    return resource(name, {"size_gibibytes": 100, "type": "NETWORK_SSD"})
