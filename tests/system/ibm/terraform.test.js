// The requests of terraform-provider-ibm 2.5.0, replayed from its source in ibm/service/vpc. The provider is not run.
'use strict';
const assert = require('node:assert/strict');
const test = require('node:test');
const { ZONE, startTestbed } = require('./client');
const { createSite, machinesOf, ref } = require('./site');

const testbed = startTestbed(test, { fabric: { preset: 'hopper-1', nodes: 2 } });
const { api } = testbed;
const zone = { name: ZONE };

// The provider follows these pointers without looking, and would crash on a missing one.
function dereference(object, paths) {
  for (const path of paths.split(/\s+/)) {
    assert.notEqual(path.split('.').reduce((value, key) => value?.[key], object) ?? null, null, `${path} in ${JSON.stringify(object)}`);
  }
  return object;
}

const olderStyle = (site, fields) => site.request(0, {
  vpc: ref(site.vpc), primary_network_attachment: undefined,
  primary_network_interface: { subnet: ref(site.subnet), allow_ip_spoofing: false }, ...fields,
});

async function tagsOf({ crn }) {
  const body = { query: `crn:"${crn}"`, fields: ['access_tags', 'tags', 'service_tags'] };
  return (await api.expect(200, 'POST', `${api.url}/v3/resources/search`, body)).items[0].tags;
}

async function readInstance({ href }) {
  const instance = dereference(await api.get(href), `name crn status profile.name image.id vpc.id zone.name resource_group.name
    threads_per_core software_attachments primary_network_interface.name boot_volume_attachment.volume.crn`);
  const nic = await api.get(`${href}/network_interfaces/${instance.primary_network_interface.id}`);
  dereference(nic, 'allow_ip_spoofing subnet.id security_groups.0.id');
  dereference(await api.get(`/subnets/${nic.subnet.id}/reserved_ips/${nic.primary_ip.id}`), 'auto_delete');
  dereference(await api.get(instance.boot_volume_attachment.href), 'delete_volume_on_instance_delete');
  const volume = dereference(await api.get(instance.boot_volume_attachment.volume.href), 'capacity iops profile.name bandwidth');
  assert.deepEqual(await tagsOf(instance), []);
  return { instance, volume, initialization: await api.get(`${href}/initialization`) };
}

async function destroyInstance({ href }) {
  await api.post(`${href}/actions`, { type: 'stop' });
  for (const attachment of (await api.get(`${href}/volume_attachments`)).volume_attachments) {
    if (attachment.type !== 'data' || !attachment.delete_volume_on_instance_delete) continue;
    await api.delete(attachment.href);
    await api.gone(attachment.href);
  }
  await api.delete(href);
  await api.gone(href);
}

async function patchWithEtag({ href }, body) {
  return api.patch(href, body, { 'If-Match': (await api.call('GET', href)).headers.etag });
}

let site;
test.before(async () => (site = await createSite(api)));

test('ibm_is_instance: an H100 with existing interfaces, a data volume and a trusted profile', async () => {
  const interfaces = [];
  for (let i = 0; i < 8; i++) {
    const ip = await api.post(`${site.rail.href}/reserved_ips`);
    interfaces.push(await api.post(`${site.network.href}/interfaces`, { subnet: ref(site.rail), primary_ip: { id: ip.id, auto_delete: false } }));
    assert.equal(interfaces[i].primary_ip.id, ip.id);
  }
  const attachments = (auto_delete) => interfaces.map(({ id }) => ({ cluster_network_interface: { id, auto_delete } }));
  const request = olderStyle(site, {
    cluster_network_attachments: attachments(false), threads_per_core: 1, keys: [],
    default_trusted_profile: { target: { id: 'Profile-1' }, auto_link: false },
    boot_volume_attachment: { delete_volume_on_instance_delete: true, volume: { profile: { name: 'sdp' }, bandwidth: 2000, user_tags: [] } },
    volume_attachments: [{ name: 'data', delete_volume_on_instance_delete: true, volume: { capacity: 2000, profile: { name: '10iops-tier' } } }],
  });
  await api.refused(400, 'validation_only_one', 'POST', '/instances', { ...request, cluster_network_attachments: attachments(true) });
  const { instance, volume, initialization } = await readInstance(await api.post('/instances', request));
  assert.deepEqual([instance.status, instance.threads_per_core, volume.bandwidth], ['running', 1, 2000]);
  assert.deepEqual([initialization.default_trusted_profile.target.id, initialization.default_trusted_profile.auto_link], ['Profile-1', false]);

  assert.equal((await api.patch(instance.href, { threads_per_core: 2 })).threads_per_core, 2);
  assert.equal((await api.patch(volume.href, { bandwidth: 3000 })).bandwidth, 3000);
  const nic = await api.patch(instance.primary_network_interface.href, { name: 'eth0', allow_ip_spoofing: true });
  assert.deepEqual([nic.name, nic.allow_ip_spoofing], ['eth0', true]);
  await api.patch(instance.disks[1].href, { name: 'scratch' });
  assert.equal((await api.get(instance.href)).disks[1].name, 'scratch');
  await api.refused(400, 'validation_unique_failed', 'PATCH', instance.disks[0].href, { name: 'scratch' });

  await api.refused(409, 'resource_in_use', 'DELETE', instance.boot_volume_attachment.href);
  await destroyInstance(instance);
  await api.gone(volume.href);
  const data = await api.get(instance.volume_attachments[1].volume.href);
  assert.deepEqual([data.attachment_state, data.iops], ['unattached', 20000]);
  assert.equal((await api.get(interfaces[0].href)).target, undefined);
});

test('ibm_is_instance_template, and an instance from it with an existing VNI', async () => {
  const older = await api.post('/instance/templates', olderStyle(site, {
    network_interfaces: [{ subnet: ref(site.subnet) }], boot_volume_attachment: { volume: { profile: { name: 'general-purpose' } } },
    volume_attachments: [{ volume: { capacity: 10, profile: { name: 'general-purpose' } } }],
  }));
  dereference(await api.get(older.href), `profile.name image.id vpc.id zone.name primary_network_interface.name primary_network_interface.subnet.id
    network_interfaces.0.name volume_attachments.0.name volume_attachments.0.delete_volume_on_instance_delete
    boot_volume_attachment.delete_volume_on_instance_delete`);
  await api.delete(older.href);

  const vni = await api.post('/virtual_network_interfaces', { subnet: ref(site.subnet), ips: [], security_groups: [] });
  const ip = await api.post(`${site.rail.href}/reserved_ips`);
  const request = site.request(8, { primary_network_attachment: { virtual_network_interface: { id: vni.id, ips: [], security_groups: [] } } });
  request.cluster_network_attachments[0] = { cluster_network_interface: { auto_delete: true, primary_ip: { id: ip.id, auto_delete: true } } };
  const template = await api.post('/instance/templates', request);
  const { instance } = await readInstance(await api.post('/instances', { source_template: ref(template) }));
  assert.equal(instance.primary_network_attachment.virtual_network_interface.id, vni.id);
  assert.equal(machinesOf(testbed)[0].cluster_addresses[0], ip.address);

  const extra = await api.post(`${instance.href}/network_attachments`, { virtual_network_interface: { subnet: ref(site.subnet), ips: [] } });
  assert.deepEqual([extra.type, extra.lifecycle_state], ['secondary', 'stable']);
  await api.refused(400, 'validation_only_one', 'POST', `${instance.href}/network_interfaces`, { subnet: ref(site.subnet) });
  await api.refused(409, 'resource_in_use', 'DELETE', instance.primary_network_attachment.href);
  await api.delete(extra.href, 202);
  await api.gone(extra.virtual_network_interface.href);
  await destroyInstance(instance);
  for (const kept of [vni, ip]) await api.get(kept.href);
});

test('ibm_is_volume, ibm_is_instance_volume_attachment, and an instance from a boot volume', async () => {
  const keptBoot = { delete_volume_on_instance_delete: false, volume: { profile: { name: 'general-purpose' } } };
  const instance = await api.post('/instances', olderStyle(site, { boot_volume_attachment: keptBoot }));
  const volume = await api.post('/volumes', { name: 'home', zone, profile: { name: 'general-purpose' }, capacity: 100, user_tags: ['a'] });
  assert.deepEqual([volume.status, volume.zone.name, volume.iops], ['available', ZONE, 3000]);
  await api.refused(400, 'validation_required_field', 'POST', '/volumes', { capacity: 10 });
  const attachment = await api.post(`${instance.href}/volume_attachments`, { volume: ref(volume), delete_volume_on_instance_delete: false });
  dereference(await api.get(attachment.href), 'name device.id href status type bandwidth volume.name volume.crn volume.href');
  await api.refused(409, 'resource_in_use', 'POST', `${instance.href}/volume_attachments`, { volume: ref(volume) });
  await api.refused(409, 'resource_in_use', 'DELETE', volume.href);
  assert.equal((await patchWithEtag(volume, { profile: { name: '5iops-tier' }, capacity: 1000 })).iops, 5000);
  await api.expect(200, 'POST', `${api.url}/v3/tags/attach`, { resources: [{ resource_id: volume.crn }], tag_names: ['b'] }, { query: { tag_type: 'user' } });
  assert.deepEqual((await api.get(volume.href)).user_tags, ['a', 'b']);
  assert.deepEqual((await api.get(`${api.url}/v3/tags`, { attached_to: volume.crn, offset: 1 })).items, [{ name: 'b' }]);
  await patchWithEtag(volume, { user_tags: ['c'] });
  assert.deepEqual(await tagsOf(volume), ['c']);
  const [seen] = (await api.get(volume.href)).volume_attachments;
  await api.delete(`/instances/${seen.instance.id}/volume_attachments/${seen.id}`);
  await destroyInstance(instance);

  const from = (boot) => olderStyle(site, { image: undefined, boot_volume_attachment: boot && { volume: ref(boot) } });
  await api.refused(400, 'bad_field', 'POST', '/instances', from(volume));
  await api.refused(400, 'validation_required_field', 'POST', '/instances', from());
  const again = await api.post('/instances', from(instance.boot_volume_attachment.volume));
  assert.equal((await readInstance(again)).instance.image.id, instance.image.id);
  await destroyInstance(again);
  await api.delete(volume.href);
});

test('ibm_is_instance_network_interface and its floating IP', async () => {
  const instance = await api.post('/instances', olderStyle(site, { profile: { name: 'cx2-2x4' } }));
  const add = () => api.post(`${instance.href}/network_interfaces`, { subnet: ref(site.subnet), allow_ip_spoofing: false });
  const nic = dereference(await add(), 'name status type port_speed primary_ip.address');
  const floating = await api.post('/floating_ips', { zone });
  const binding = `${nic.href}/floating_ips/${floating.id}`;
  await api.gone(binding);
  assert.equal((await api.expect(201, 'PUT', binding)).target.id, nic.id);
  assert.equal((await api.get(binding)).address, floating.address);
  await api.delete(binding);
  await api.gone(binding);
  await api.delete(nic.href);
  await api.gone(nic.href);
  for (let i = 1; i < 5; i++) await add();
  await api.refused(400, 'bad_field', 'POST', `${instance.href}/network_interfaces`, { subnet: ref(site.subnet) });
  await destroyInstance(instance);
});

test('a reservation or a shared processor is refused', async () => {
  for (const route of ['/instances', '/instance/templates']) {
    await api.refused(404, 'not_found', 'POST', route, site.request(0, { reservation_affinity: { policy: 'manual', pool: [{ id: 'none' }] } }));
    await api.refused(400, 'validation_required_field', 'POST', route, site.request(0, { reservation_affinity: { policy: 'manual' } }));
    await api.refused(400, 'bad_field', 'POST', route, site.request(0, { vcpu: { percentage: 50 } }));
  }
});

test('a login node says that it holds a node, and so does the instance that finds none', async () => {
  const [image] = (await api.get('/images', { name: 'ibm-ubuntu-22-04-5-minimal-amd64-13' })).images;
  const login = await api.post('/instances', site.request(0, { name: 'login', profile: { name: 'bx2-8x32' }, image: ref(image) }));
  assert.match(login.railyard_notice, /holds one of the fabric's GPU nodes/);
  const worker = await api.post('/instances', site.request(8));
  assert.deepEqual([worker.status, worker.railyard_notice], ['running', undefined]);
  const [reason] = (await api.post('/instances', site.request(8))).status_reasons;
  assert.equal(reason.code, 'cannot_start_capacity');
  assert.match(reason.message, /such as login, hold 1 of the nodes/);
});

test("the provider's other services end at the testbed", async () => {
  const variables = JSON.parse(testbed.railyard('env', '--format', 'json'));
  for (const name of ['IBMCLOUD_TG_API_ENDPOINT', 'IBMCLOUD_PRIVATE_DNS_API_ENDPOINT', 'IBMCLOUD_COS_ENDPOINT', 'IAAS_CLASSIC_ENDPOINT_URL']) {
    assert.ok(variables[name].startsWith(`${api.url}/`));
    assert.match((await api.refused(501, 'not_implemented', 'GET', `${variables[name]}/v1/instances`)).message, new RegExp(name));
  }
});
