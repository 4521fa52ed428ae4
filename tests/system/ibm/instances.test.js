// Instance profiles, instances, their actions and their cluster network attachments.
'use strict';
const assert = require('node:assert/strict');
const { randomBytes } = require('node:crypto');
const test = require('node:test');
const { startTestbed } = require('./client');
const { H100, createClusterNetwork, createSite, createSubnet, machinesOf, ref } = require('./site');

const testbed = startTestbed(test, { fabric: { preset: 'hopper-1', nodes: 16 } });
const { api } = testbed;
const SMALL = { profile: { name: 'bx2-2x8' } };
const names = (items) => items.map((item) => item.name);

async function act(client, instance, type) {
  assert.equal((await client.post(`${instance.href}/actions`, { type })).type, type);
  return client.get(instance.href);
}

const attachmentsOf = (instance) =>
  api.all(`${instance.href}/cluster_network_attachments`, 'cluster_network_attachments', { limit: 5 });
const machineOf = (bed, instance) => machinesOf(bed).find((machine) => machine.id === instance.id);

test('profiles have the figures that IBM publishes', async () => {
  const { profiles, next } = await api.get('/instance/profiles');
  assert.equal(next, undefined, "IBM's clients read only the first page");
  for (const [name, ...figures] of [
    ['bx2-8x32', 8, 32, 16000, undefined, undefined],
    ['cx2-2x4', 2, 4, 4000, undefined, undefined],
    ['bx2d-2x8', 2, 8, 4000, 1, 75],
    ['mx2d-32x256', 32, 256, 64000, 2, 600],
    ['cx3d-8x20', 8, 20, 16000, 1, 260],
  ]) {
    const { vcpu_count, memory, bandwidth, disks, zones } = profiles.find((profile) => profile.name === name);
    assert.deepEqual([vcpu_count, memory, bandwidth, disks[0]?.quantity, disks[0]?.size].map((field) => field?.value), figures);
    assert.deepEqual(names(zones), ['us-east-1', 'us-east-2', 'us-east-3']);
  }
  const h200 = await api.get('/instance/profiles/gx3d-160x1792x8h200');
  assert.deepEqual(
    [h200.vcpu_count, h200.memory, h200.gpu_count, h200.gpu_memory, h200.disks[0].size].map((field) => field.value),
    [160, 1792, 8, 8 * 141, 7680],
  );
  assert.deepEqual(h200.cluster_network_attachment_count.values, [0, 8, 16, 32]);
  assert.ok(names(h200.supported_cluster_network_profiles).includes('hopper-1'));
  assert.deepEqual((await api.get('/instance/profiles/bx2-2x8')).supported_cluster_network_profiles, []);
  await api.gone('/instance/profiles/none');
});

test('a running instance is a machine with the addresses that the API gave', async () => {
  const site = await createSite(api);
  const instance = await api.post('/instances', site.request(8, { name: 'first' }));
  assert.match(instance.id, /^0717_/);
  assert.deepEqual([instance.status, instance.lifecycle_state, instance.startable], ['running', 'stable', true]);
  assert.deepEqual([instance.vpc.id, instance.cluster_network.id], [site.vpc.id, site.network.id]);
  assert.deepEqual([instance.gpu.count, instance.vcpu.count, instance.disks.length], [8, 160, 8]);
  assert.deepEqual(await api.get(instance.href), instance);

  const machine = machineOf(testbed, instance);
  const attachments = await attachmentsOf(instance);
  assert.equal(machine.address, instance.primary_network_attachment.primary_ip.address);
  assert.deepEqual(machine.cluster_addresses, attachments.map((a) => a.cluster_network_interface.primary_ip.address));
  assert.equal(new Set(machine.cluster_addresses).size, 8);

  await api.patch(instance.href, { name: 'renamed' });
  assert.equal(machineOf(testbed, instance).name, 'renamed');
  await api.refused(400, 'validation_unique_failed', 'POST', '/instances', site.request(0, { name: 'renamed' }));
  const other = await api.post('/instances', site.request(0));
  for (const [query, expected] of [
    [{ name: 'renamed' }, ['renamed']],
    [{ 'cluster_network.name': site.network.name }, ['renamed']],
    [{ 'vpc.crn': site.vpc.crn }, ['renamed', other.name]],
  ]) {
    assert.deepEqual(names(await api.all('/instances', 'instances', query)), expected);
  }
});

test('nothing in use is deleted, and auto_delete takes the rest with the instance', async () => {
  const site = await createSite(api);
  const kept = await api.post(`${site.network.href}/interfaces`, { subnet: ref(site.rail) });
  const body = site.request(8);
  body.cluster_network_attachments[3] = { cluster_network_interface: ref(kept) };
  const instance = await api.post('/instances', body);
  const vni = instance.primary_network_attachment.virtual_network_interface;
  const { volume } = instance.boot_volume_attachment;
  for (const used of [site.vpc, site.subnet, site.network, site.rail, kept, vni, volume]) {
    await api.expect(409, 'DELETE', used.href);
  }
  await api.expect(409, 'POST', '/instances', body);

  await api.delete(instance.href);
  for (const each of [instance, vni, volume]) await api.gone(each.href);
  assert.equal(machineOf(testbed, instance), undefined);
  const left = await api.all(`${site.network.href}/interfaces`, 'interfaces');
  assert.deepEqual(left.map((each) => [each.id, each.target]), [[kept.id, undefined]]);
  await api.delete(site.network.href, 202);
  await api.delete(site.subnet.href);
  await api.delete(site.vpc.href);
});

test("both styles of VPC interface answer Terraform's reads", async () => {
  const site = await createSite(api);
  const blob = Buffer.concat([Buffer.from('\0\0\0\vssh-ed25519\0\0\0 '), randomBytes(32)]);
  const key = await api.post('/keys', { type: 'ed25519', public_key: `ssh-ed25519 ${blob.toString('base64')}` });
  const newer = await api.post('/instances', site.request(0, { keys: [ref(key)] }));
  const { network_attachments: [attachment] } = await api.get(`${newer.href}/network_attachments`);
  assert.deepEqual(await api.get(newer.primary_network_attachment.href), attachment);
  assert.equal((await api.get(attachment.virtual_network_interface.href)).target.id, attachment.id);
  await api.refused(400, 'validation_required_field', 'POST', `${newer.href}/network_attachments`, {});
  assert.equal((await api.get(`${newer.href}/disks`)).disks.length, 8);
  assert.equal((await api.get(`${newer.href}/initialization`)).keys[0].fingerprint, key.fingerprint);
  await api.delete(key.href);
  assert.ok((await api.get(`${newer.href}/initialization`)).keys[0].deleted);

  const older = await api.post('/instances', site.request(0, {
    profile: undefined,
    primary_network_attachment: undefined,
    primary_network_interface: { name: 'eth0', subnet: ref(site.subnet), allow_ip_spoofing: true },
    network_interfaces: [{ name: 'eth1', subnet: ref(site.subnet) }],
    volume_attachments: [{ volume: { capacity: 50, profile: { name: '10iops-tier' } } }],
  }));
  assert.deepEqual([older.profile.name, older.primary_network_attachment, older.network_attachments], ['bx2-2x8', undefined, []]);
  const { network_interfaces: interfaces } = await api.get(`${older.href}/network_interfaces`);
  assert.deepEqual(interfaces.map((each) => [each.name, each.type, each.allow_ip_spoofing]),
    [['eth0', 'primary', true], ['eth1', 'secondary', false]]);
  assert.deepEqual(await api.get(older.primary_network_interface.href), interfaces[0]);
  assert.equal(interfaces[0].security_groups[0].id, site.vpc.default_security_group.id);
  await api.gone(`${newer.href}/network_interfaces/${interfaces[0].id}`);
  const floating = await api.post('/floating_ips', { target: ref(interfaces[0]) });
  assert.equal((await api.get(`${interfaces[0].href}/floating_ips`)).floating_ips[0].address, floating.address);

  const { volume_attachments: [boot, data] } = await api.get(`${older.href}/volume_attachments`);
  const volume = await api.get(boot.volume.href);
  assert.deepEqual([boot.type, volume.capacity, volume.active], ['boot', 100, true]);
  assert.deepEqual([volume.source_image.id, volume.volume_attachments[0].instance.id], [older.image.id, older.id]);
  await api.refused(400, 'bad_field', 'PATCH', volume.href, { capacity: 99 });
  await api.delete(older.href);
  assert.equal((await api.get(floating.href)).target, undefined);
  assert.equal((await api.get(data.volume.href)).attachment_state, 'unattached');
  await api.delete(data.volume.href);
});

test('a refused instance leaves nothing behind', async () => {
  const [site, foreign] = [await createSite(api), await createSite(api)];
  const second = await createClusterNetwork(api, site.vpc);
  const elsewhere = await createSubnet(api, site.vpc, 'us-east-1');
  const on = (subnet) => ({ virtual_network_interface: { subnet: ref(subnet) } });
  const mixed = [...Array(7).fill(site.attachment), { cluster_network_interface: { subnet: ref(second.rail) } }];
  for (const [attachments, fields, code, message] of [
    [8, { primary_network_attachment: undefined }, 'validation_required_field', /needs a VPC interface/],
    [0, { primary_network_interface: { subnet: ref(site.subnet) } }, 'validation_only_one', /not both/],
    [0, { image: undefined }, 'validation_required_field', /image/],
    [0, { vpc: ref(foreign.vpc) }, 'bad_field', /another VPC/],
    [0, { primary_network_attachment: on(elsewhere) }, 'bad_field', /is in us-east-1/],
    [0, { ...SMALL, network_attachments: Array(5).fill(on(site.subnet)) }, 'bad_field', /at most 5/],
    [0, { ...SMALL, total_volume_bandwidth: 3501 }, 'bad_field', /at most 3500/],
    [4, {}, 'bad_field', /0, 8, 16 or 32/],
    [8, SMALL, 'bad_field', /supports no cluster network/],
    [0, { cluster_network_attachments: mixed }, 'bad_field', /cannot also attach/],
    [0, { cluster_network_attachments: Array(8).fill(foreign.attachment) }, 'bad_field', /another VPC/],
    [8, { zone: { name: 'us-east-1' }, primary_network_attachment: on(elsewhere) }, 'bad_field', /is in us-east-3/],
  ]) {
    assert.match((await api.refused(400, code, 'POST', '/instances', site.request(attachments, fields))).message, message);
  }
  assert.deepEqual(await api.all('/instances', 'instances', { 'vpc.id': site.vpc.id }), []);
  for (const subnet of [site.rail, site.subnet]) {
    assert.equal((await api.get(subnet.href)).available_ipv4_address_count, 251);
  }
});

test('attachments are ordered, and change only while the instance is stopped', async () => {
  const site = await createSite(api);
  const instance = await api.post('/instances', site.request(0));
  const route = `${instance.href}/cluster_network_attachments`;
  const attach = (name, before) => api.post(route, { ...site.attachment, name, before });
  await api.refused(409, 'invalid_state', 'POST', route, site.attachment);
  assert.equal((await act(api, instance, 'stop')).status, 'stopped');

  const last = await attach('last');
  const first = await attach('first', ref(last));
  const middle = await attach('middle', { href: last.href });
  const order = async () => (await attachmentsOf(instance)).map((each) => [each.name, each.before?.name]);
  assert.deepEqual(await order(), [['first', 'middle'], ['middle', 'last'], ['last', undefined]]);
  assert.equal((await api.patch(last.href, { name: 'end' })).name, 'end');
  await api.refused(400, 'bad_field', 'PATCH', last.href, { before: ref(first) });
  await api.refused(400, 'validation_unique_failed', 'POST', route, { ...site.attachment, name: 'end' });
  const stranger = (await api.post('/instances', site.request(8))).cluster_network_attachments[0];
  await api.refused(400, 'bad_field', 'POST', route, { ...site.attachment, before: ref(stranger) });
  assert.equal((await api.delete(middle.href, 202)).lifecycle_state, 'deleting');
  await api.gone(middle.href);
  await api.gone(middle.cluster_network_interface.href);
  assert.deepEqual(await order(), [['first', 'end'], ['end', undefined]]);

  for (let count = 2; count < 32; count++) {
    const startable = count === 8 || count === 16;
    assert.equal((await api.get(instance.href)).startable, startable, `${count} attachments`);
    if (!startable) await api.refused(409, 'invalid_state', 'POST', `${instance.href}/actions`, { type: 'start' });
    await attach(undefined, ref(first));
  }
  await api.refused(400, 'bad_field', 'POST', route, site.attachment);
  assert.equal((await act(api, instance, 'start')).status, 'running');
  assert.deepEqual(machineOf(testbed, instance).cluster_addresses,
    (await attachmentsOf(instance)).map((each) => each.cluster_network_interface.primary_ip.address));
  await api.refused(409, 'invalid_state', 'DELETE', first.href);

  await api.refused(409, 'invalid_state', 'PATCH', instance.href, SMALL);
  await act(api, instance, 'stop');
  await api.refused(400, 'bad_field', 'PATCH', instance.href, SMALL);
  for (const each of await attachmentsOf(instance)) await api.delete(each.href, 202);
  const small = await api.patch(instance.href, { ...SMALL, metadata_service: { enabled: true } });
  assert.deepEqual([small.cluster_network, small.gpu, small.memory, small.total_volume_bandwidth], [undefined, undefined, 8, 1000]);
  assert.deepEqual(small.metadata_service, { enabled: true, protocol: 'http', response_hop_limit: 1 });
});

test('a full fabric fails a start, and stopping or deleting frees a node', async (t) => {
  const bed = startTestbed(t, { fabric: { preset: 'hopper-1', nodes: 2 } });
  const site = await createSite(bed.api);
  const create = () => bed.api.post('/instances', site.request(8));
  const [a, b, c] = [await create(), await create(), await create()];
  assert.deepEqual([b.status, c.status, c.status_reasons[0].code], ['running', 'failed', 'cannot_start_capacity']);
  await bed.as('viewer').refused(403, 'not_authorized', 'POST', `${a.href}/actions`, { type: 'stop' });
  await act(bed.as('operator'), a, 'stop');
  await bed.api.refused(409, 'invalid_state', 'POST', `${a.href}/actions`, { type: 'reboot' });
  await bed.api.refused(400, 'validation_enum', 'POST', `${a.href}/actions`, { type: 'pause' });
  assert.deepEqual((await act(bed.api, c, 'start')).status_reasons, []);
  assert.equal((await act(bed.api, a, 'start')).status, 'failed');
  await bed.api.delete(b.href);
  assert.equal((await act(bed.api, a, 'start')).status, 'running');

  const before = machinesOf(bed);
  assert.equal((await act(bed.api, a, 'reboot')).status, 'running');
  bed.restart();
  assert.deepEqual(machinesOf(bed), before);
});

test("IBM's quotas count instances by their profile", async (t) => {
  const { api: client } = startTestbed(t, { cloud: { quotas: { base: 'ibm', instance_storage_gb: 200000 } } });
  const site = await createSite(client);
  const first = await client.post('/instances', site.request(8));
  assert.match((await client.refused(400, 'over_quota', 'POST', '/instances', site.request(8))).message, /vCPUs/);
  const small = await client.post('/instances', site.request(0, SMALL));
  await act(client, small, 'stop');
  await client.refused(400, 'over_quota', 'PATCH', small.href, { profile: { name: H100 } });
  await client.delete(first.href);
  await client.patch(small.href, { profile: { name: H100 } });
});

test('transitions take the time, and starts fail, as the scenario says', async (t) => {
  const instance = { create: '300ms', start: '300ms', stop: '1000s', reboot: '1000s', delete: '1000s' };
  const bed = startTestbed(t, { cloud: { transitions: { instance }, inject: [{ fail_start: 'unlucky', count: 1 }] } });
  const client = bed.api;
  const site = await createSite(client);
  const settled = (each) => client.until(each.href, ({ body }) => !['pending', 'starting'].includes(body.status));
  const unlucky = await client.post('/instances', site.request(8, { name: 'unlucky' }));
  const lucky = await client.post('/instances', site.request(0));
  assert.deepEqual([unlucky.status, unlucky.lifecycle_state], ['pending', 'pending']);
  assert.equal((await settled(unlucky)).status_reasons[0].code, 'cannot_start');
  assert.equal((await settled(lucky)).status, 'running');
  assert.equal(machineOf(bed, unlucky), undefined);
  await act(client, unlucky, 'start');
  assert.equal((await settled(unlucky)).status, 'running');

  assert.equal((await act(client, unlucky, 'stop')).status, 'stopping');
  await client.post(`${unlucky.href}/cluster_network_attachments`, site.attachment);
  assert.match((await client.refused(409, 'invalid_state', 'POST', `${unlucky.href}/actions`, { type: 'start' })).message, /stopping/);
  assert.equal((await act(client, lucky, 'reboot')).status, 'restarting');
  await client.delete(lucky.href);
  assert.equal((await client.get(lucky.href)).status, 'deleting');
  assert.deepEqual(machinesOf(bed), []);
});
