"""Run on an instance by metadata_test.sh: metadata.py CASE HOST_NETWORK_NAMESPACE ARGUMENT..."""
# mypy: allow-untyped-defs, allow-untyped-calls, disable-error-code=attr-defined
import errno
import http.client
import ipaddress
import json
import os
import socket
import sys
import urllib.parse

IBM = "api.metadata.cloud.ibm.com"
NEBIUS = "metadata.nebius.internal"
VERSION = "?version=2026-03-24"
FLAVOR = {"Metadata-Flavor": "ibm"}


def on_loopback(host):
    assert all(ipaddress.ip_address(found[4][0]).is_loopback for found in socket.getaddrinfo(host, 80)), host
    return host


def call(method, url, headers={}, body=None, status=200):
    parts = urllib.parse.urlsplit(url)
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection = kind(on_loopback(parts.hostname), parts.port, timeout=30)
    connection.request(method, f"{parts.path}?{parts.query}", body, headers)
    response = connection.getresponse()
    text = response.read().decode()
    assert response.status == status, (method, url, response.status, text)
    return json.loads(text) if "json" in response.getheader("Content-Type", "") else text


def bearer(answer):
    return {"Authorization": "Bearer " + answer["access_token"]}


def sign_in(url):
    form = "grant_type=urn:ibm:params:oauth:grant-type:apikey&apikey=railyard-administrator"
    return bearer(call("POST", url + "/identity/token", body=form))


def ibm(instance_id):
    url = f"http://{IBM}"
    token_url = f"{url}/instance_identity/v1/token{VERSION}"
    call("PUT", token_url, status=400)
    call("PUT", token_url, FLAVOR, '{"expires_in": 3601}', status=400)
    call("PUT", f"{url}/identity/v1/token", FLAVOR, status=400)
    created = call("PUT", token_url, FLAVOR, '{"expires_in": 600}')
    assert created["expires_in"] == 600
    token = bearer(created)

    def get(path, headers=token, status=200):
        return call("GET", f"{url}/metadata/v1/{path}{VERSION}", headers, status=status)

    get("instance", {}, 401)
    instance = get("instance")
    assert instance["id"] == instance_id and instance["name"] == socket.gethostname()
    assert '"href"' not in json.dumps(instance)
    attachments = get("instance/cluster_network_attachments")["cluster_network_attachments"]
    addresses = [attachment["cluster_network_interface"]["primary_ip"]["address"] for attachment in attachments]
    assert addresses == [socket.gethostbyname(f"{socket.gethostname()}-rail{rail}") for rail in range(8)]
    assert get("instance/cluster_network_attachments/" + attachments[3]["id"]) == attachments[3]
    assert get("instance/initialization")["user_data"] == "#!/bin/true\n"
    assert get("keys") == {"keys": []}
    get("placement_groups", status=501)
    call("PUT", f"https://{IBM}/identity/v1/token{VERSION}", FLAVOR, status=403)
    call("GET", f"http://{NEBIUS}/v1/instance-data/id", {"Metadata": "true"}, status=404)

    with socket.create_server(("", 80)) as own, socket.create_connection(("127.0.0.1", 80)):
        own.settimeout(30)
        own.accept()[0].close()
        assert get("instance")["id"] == instance_id
        for host in "", "127.0.0.1":
            try:
                socket.create_server((host, 80)).close()
            except OSError as error:
                assert error.errno == errno.EADDRINUSE, error
            else:
                raise AssertionError(f"a second server has port 80 of '{host}'")
    print(created["access_token"])


def ibm_api(instance_id, others_token, testbed_url):
    token_url = f"https://{IBM}/identity/v1/token{VERSION}"
    assert "metadata_service.enabled" in str(call("PUT", token_url, FLAVOR, status=403))
    path = f"/v1/instances/{instance_id}{VERSION}&generation=2"
    url = "https://us-east.iaas.cloud.ibm.com" + path
    call("GET", url, status=401)
    headers = {**sign_in("https://iam.cloud.ibm.com"), "Content-Type": "application/merge-patch+json"}
    changed = call("PATCH", url, headers, '{"metadata_service": {"enabled": true, "protocol": "https"}}')
    assert changed["href"].startswith("https://us-east.iaas.cloud.ibm.com/")
    assert call("GET", testbed_url + path, sign_in(testbed_url))["metadata_service"]["enabled"]
    own_url = f"https://{IBM}/metadata/v1/instance{VERSION}"
    assert call("GET", own_url, bearer(call("PUT", token_url, FLAVOR)))["id"] == instance_id
    call("GET", own_url, bearer({"access_token": others_token}), status=401)


def nebius(instance_id, project, endpoint):
    import grpc  # type: ignore

    url = f"http://{NEBIUS}/v1/instance-data"
    header = {"Metadata": "true"}
    call("GET", url + "/id", status=400)
    call("GET", url + "/colour", header, status=404)
    assert call("GET", url + "/id", header) == instance_id
    assert call("GET", url + "/region", header) == "eu-north1"
    assert call("GET", url, header)["parent_id"] == project
    token = call("GET", f"http://{NEBIUS}/v1/iam/sa/token/access_token", header)

    with open("/etc/ssl/certs/ca-certificates.crt", "rb") as bundle:
        trusted = grpc.ssl_channel_credentials(bundle.read())
    direct = [("grpc.enable_http_proxy", 0)]
    on_loopback(endpoint.split(":")[0])
    request = bytes([0x0A, len(instance_id)]) + instance_id.encode()  # field 1, the id
    for channel in (grpc.secure_channel(on_loopback("compute.api.nebius.cloud") + ":443", trusted, direct),
                    grpc.insecure_channel(endpoint, direct)):
        get = channel.unary_unary("/nebius.compute.v1.InstanceService/Get")
        assert project.encode() in get(request, timeout=30, metadata=[("authorization", "Bearer " + token)])


assert os.readlink("/proc/self/ns/net") != sys.argv[2], "this is not a node"
os.environ["GRPC_DNS_RESOLVER"] = "native"
globals()[sys.argv[1]](*sys.argv[3:])
