// Every filter that vpc-node-sdk 0.30.1 offers on a route that is served. Each must leave something out.
'use strict';
const assert = require('node:assert/strict');
const { randomBytes } = require('node:crypto');
const test = require('node:test');
const { ZONE, startTestbed } = require('./client');
const { createSite, createSubnet, ref } = require('./site');

const { api } = startTestbed(test);
const ids = (items) => items.map((item) => item.id).sort();

function publicKey() {
  const blob = Buffer.concat([Buffer.from('\0\0\0\x0bssh-ed25519\0\0\0\x20'), randomBytes(32)]);
  return `ssh-ed25519 ${blob.toString('base64')}`;
}

async function keeps(route, query, expected) {
  const key = route.split('/').at(-1);
  const [page, whole] = [await api.get(route, query), await api.get(route)];
  assert.deepEqual(ids(page[key]), ids(expected), `${route} ${JSON.stringify(query)}`);
  assert.equal(page.total_count, expected.length);
  assert.ok(whole[key].length > expected.length, `${route} has nothing to leave out`);
}

async function keepsBy(route, prefix, target, expected, parts = ['id', 'crn', 'name']) {
  for (const part of parts) await keeps(route, { [`${prefix}.${part}`]: target[part] }, expected);
}

test('instances', async () => {
  const [site, other] = [await createSite(api), await createSite(api)];
  const one = await api.post('/instances', site.request(8, { resource_group: { id: 'blue' }, reservation_affinity: { policy: 'automatic' } }));
  const template = await api.post('/instance/templates', other.request(0));
  const group = await api.post('/instance_groups', { instance_template: ref(template), subnets: [ref(other.subnet)], membership_count: 2 });
  const members = (await api.get(`${group.href}/memberships`)).memberships.map((member) => member.instance);
  await keeps('/instances', { name: one.name }, [one]);
  await keeps('/instances', { 'resource_group.id': 'blue' }, [one]);
  await keeps('/instances', { 'reservation_affinity.policy': 'automatic' }, [one]);
  await keeps('/instances', { 'availability.class': 'spot' }, []);
  assert.equal((await api.get('/instances', { 'availability.class': 'standard' })).total_count, 3);
  await keepsBy('/instances', 'vpc', site.vpc, [one]);
  await keepsBy('/instances', 'cluster_network', site.network, [one]);
  await keepsBy('/instances', 'instance_group_membership.instance_group', group, members);
  for (const absent of ['placement_group', 'dedicated_host', 'reservation']) {
    await keepsBy('/instances', absent, { id: 'null', crn: 'crn', name: 'name' }, []);
  }
  const paged = await api.all('/instances', 'instances', { 'reservation_affinity.policy': 'disabled', limit: 1 });
  assert.deepEqual(ids(paged), ids(members));
});

test('volumes and images', async () => {
  const boot = (await api.get('/volumes')).volumes;
  const loose = await api.post('/volumes', { zone: { name: 'us-east-1' }, user_tags: ['scratch', 'x'] });
  for (const query of [
    { name: loose.name }, { attachment_state: 'unattached' }, { tag: 'scratch' }, { 'zone.name': 'us-east-1' },
    { 'operating_system.family': 'null' },
  ]) await keeps('/volumes', query, [loose]);
  for (const query of [
    { attachment_state: 'attached' }, { 'operating_system.family': 'Ubuntu Linux' },
    { 'operating_system.architecture': 'amd64' }, { 'operating_system.architecture': 'not:null' },
  ]) await keeps('/volumes', query, boot);
  for (const query of [{ encryption: 'user_managed' }, { storage_generation: 2 }, { tag: 'scr' }]) await keeps('/volumes', query, []);
  assert.equal((await api.get('/volumes', { encryption: 'provider_managed', storage_generation: 1 })).total_count, boot.length + 1);

  const { images } = await api.get('/images');
  await keeps('/images', { name: images[1].name }, [images[1]]);
  for (const query of [{ status: 'deprecated' }, { visibility: 'private' }, { user_data_format: 'ipxe' }, { 'resource_group.id': 'blue' }]) {
    await keeps('/images', query, []);
  }
  const all = { status: 'available,deprecated', visibility: 'public', user_data_format: 'cloud_init', 'resource_group.id': images[0].resource_group.id };
  assert.equal((await api.get('/images', all)).total_count, images.length);
});

test('networks', async () => {
  const site = await createSite(api);
  const [vpc, zone, subnet] = [ref(site.vpc), { name: ZONE }, ref(site.subnet)];
  const far = await createSubnet(api, site.vpc, 'us-east-2');
  await keeps('/subnets', { 'zone.name': 'us-east-2' }, [far]);
  await keepsBy('/subnets', 'vpc', site.vpc, [site.subnet, far]);
  await keepsBy('/subnets', 'routing_table', site.vpc.default_routing_table, [site.subnet, far], ['id', 'name']);
  await keepsBy('/security_groups', 'vpc', site.vpc, [site.vpc.default_security_group]);
  await keepsBy('/cluster_networks', 'vpc', site.vpc, [site.network]);
  await keeps('/vpcs', { classic_access: true }, []);
  await keeps(`${site.vpc.href}/routing_tables`, { is_default: false }, []);
  const rules = `${site.vpc.default_network_acl.href}/rules`;
  await keeps(rules, { direction: 'inbound' }, (await api.get(rules)).rules.filter((rule) => rule.direction === 'inbound'));

  const vni = await api.post('/virtual_network_interfaces', { subnet, primary_ip: { name: 'b' }, ips: [{ name: 'c' }, { name: 'a' }] });
  const floating = await api.post('/floating_ips', { target: ref(vni) });
  await api.post('/floating_ips', { zone });
  const parts = ['id', 'crn', 'name', 'resource_type'];
  await keepsBy('/floating_ips', 'target', vni, [floating], parts);
  await keepsBy(`${site.subnet.href}/reserved_ips`, 'target', vni, vni.ips, parts);
  for (const [sort, order] of [['name', 'abc'], ['-name', 'cba'], ['-address', 'acb']]) {
    assert.equal((await api.get(`${vni.href}/ips`, { sort })).ips.map((ip) => ip.name).join(''), order);
  }

  await api.post('/keys', { public_key: publicKey() });
  await api.post('/public_gateways', { vpc, zone: { name: 'us-east-2' } });
  for (const [route, body] of Object.entries({
    '/cluster_networks': { vpc, zone, profile: { name: 'hopper-1' } }, '/floating_ips': { zone }, '/keys': { public_key: publicKey() },
    '/network_acls': { vpc }, '/public_gateways': { vpc, zone }, '/security_groups': { vpc }, '/virtual_network_interfaces': { subnet },
    '/subnets': { vpc, zone, total_ipv4_address_count: 8 }, '/vpcs': {},
  })) {
    const id = route.slice(1);
    await keeps(route, { 'resource_group.id': id }, [await api.post(route, { ...body, resource_group: { id } })]);
  }
  for (const [route, body] of [
    [`${site.network.href}/subnets`, { total_ipv4_address_count: 8 }],
    [`${site.network.href}/interfaces`, { subnet: ref(site.rail) }],
    [`${site.rail.href}/reserved_ips`, {}],
  ]) {
    await api.post(route, body);
    await keeps(route, { name: 'this' }, [await api.post(route, { ...body, name: 'this' })]);
  }
});

test('a parameter that would be passed over is refused by name', async () => {
  const [vpc] = (await api.get('/vpcs')).vpcs;
  for (const [route, name] of [
    ['/instances', 'vpc_id'], ['/instances', 'vpc'], ['/instances', 'zone.name'], ['/instances', 'sort'], ['/images', 'remote.account.id'],
    ['/regions', 'resource_group.id'], [`${vpc.default_security_group.href}/targets`, 'name'],
    [`${api.url}/v3/tags`, 'full_data'], [`${api.url}/v2/resource_groups`, 'date'],
  ]) {
    const error = await api.refused(400, 'bad_field', 'GET', route, undefined, { query: { [name]: 'x' } });
    assert.deepEqual(error.target, { name, type: 'parameter' });
  }
  const twice = await api.refused(400, 'bad_field', 'GET', '/volumes?tag=x&tag=scratch');
  assert.deepEqual(twice.target, { name: 'tag', type: 'parameter' });
  assert.equal((await api.get('/volumes?tag=x&tag=%78')).total_count, 1);
  const groups = (query) => api.get(`${api.url}/v2/resource_groups`, query);
  assert.deepEqual((await groups({ name: 'blue', default: true })).resources, []);
  assert.equal((await groups({ default: true })).resources[0].name, 'Default');
});
