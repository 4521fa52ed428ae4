// Reads what ../data.c writes: the fabric as objects, and its links' figures at one time or over the whole run.
'use strict';

/**
 * @typedef {object} Stretch A stretch of time. Each series has a letter for a value, then a count where it repeats.
 * @property {number} end_us
 * @property {number} busy_us its length without pauses, over which load and waiting are means
 * @property {number} sent bytes, by all NICs
 * @property {string} load of every link's first end, then of every link's second
 * @property {string} waiting likewise
 * @property {string} state of every link
 * @property {Record<string, number>} rates in Gb/s, of the links that are not at their own
 *
 * @typedef {object} Job
 * @property {string} name
 * @property {string} kind
 * @property {string} status
 * @property {[number, number]} [span_us]
 * @property {Record<string, number>} bytes by stretch
 * @property {[number, number][]} [laps] the time and the bytes so far at the ends of steps or calls, where those are many
 * @property {number[]} [spans] of one step, six for each: stage, activity, micro-batch from 1 or 0, chunk, start and length in µs
 * @property {Result | null} result
 *
 * @typedef {object} Result
 * @property {number} [gbps]
 * @property {number} [busbw_gbs]
 * @property {string} [reason]
 * @property {number} [step_us]
 * @property {number} [tokens_per_s]
 * @property {number} [mfu]
 * @property {number} [p50_us]
 * @property {number} [p99_us]
 * @property {Record<string, number>} [step_parts_us]
 *
 * @typedef {{kind: string, where: string[], evidence: string, command?: string, advice?: string, hurt?: string[], maybe_hurt?: string[]}} Finding
 * @typedef {{at_us: number, happened?: boolean} & Record<string, unknown>} RunEvent
 *
 * @typedef {object} Data
 * @property {string} name of the fabric
 * @property {string} [scenario]
 * @property {string} engine
 * @property {number} origin_us the model's time at the start of the axis
 * @property {number} grain_us the least time over which a job's rate is worked out
 * @property {number} rate_scale
 * @property {string} [revision] only on a live page
 * @property {boolean} [passed]
 * @property {boolean} [unfinished] the latest `apply` gave no results
 * @property {number} [seed]
 * @property {string} [description]
 * @property {string[]} [failed_jobs]
 * @property {string} [failed_step]
 * @property {{expect: string, passed: boolean, actual?: unknown}[]} [expectations]
 * @property {{job: string, text: string}[]} [assumptions]
 * @property {RunEvent[]} [events] on a live page, by the model's time
 * @property {number} [events_dropped]
 * @property {Finding[]} [findings]
 * @property {Record<string, string>} pods
 * @property {Record<string, string>} sus
 * @property {[string, number, number][]} nodes name, POD, SU
 * @property {Record<string, [string, number, number, number]>} switches name, tier, POD, SU
 * @property {number[]} links five for each: owner and port number of both ends, then Gb/s. Node N is owner -N - 1.
 * @property {{names: string[], ends: number[], rows: string[]}} [counters] each End's slot has the number of a row of values
 * @property {Job[]} jobs
 * @property {Stretch[]} stretches
 * @property {Stretch} present of no length: the links' states at the end
 *
 * @typedef {{name: string, tier: number, pod: number, su: number, links: Link[]}} Device A node's tier is 0.
 * @typedef {{device: Device, number: number, slot: number}} End `slot` is its place in a View's load and waiting.
 * @typedef {{index: number, low: End, high: End, gbps: number}} Link
 * @typedef {{nodes: Device[], switches: Device[], links: Link[], named: Map<string, Device>}} Fabric
 * @typedef {{load: Float32Array, waiting: Float32Array, state: Uint8Array, rates: Record<string, number>}} View
 */

const STATE = {absent: 0, healthy: 1, degraded: 2, lossy: 3, down: 4};
const STATE_NAMES = Object.keys(STATE);
const LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ';
/** What stands for a share above nothing and below 1%. */
const TRACE = 0.004;

/** @param {Data} data @returns {Fabric} */
function readFabric(data) {
  /** @type {Device[]} */
  const nodes = data.nodes.map(([name, pod, su]) => ({name, tier: 0, pod, su, links: []}));
  /** @type {Map<number, Device>} */
  const switches = new Map();
  for (const [index, [name, tier, pod, su]] of Object.entries(data.switches))
    switches.set(Number(index), {name, tier, pod, su, links: []});

  const count = data.links.length / 5;
  /** @type {(at: number, slot: number) => End} */
  const end = (at, slot) => ({device: switches.get(data.links[at]) ?? nodes[-data.links[at] - 1], number: data.links[at + 1], slot});
  const links = Array.from({length: count}, (_, index) => {
    const ends = [end(5 * index, index), end(5 * index + 2, count + index)];
    const [low, high] = ends[0].device.tier <= ends[1].device.tier ? ends : ends.reverse();
    const link = {index, low, high, gbps: data.links[5 * index + 4]};
    low.device.links.push(link);
    if (high.device !== low.device) high.device.links.push(link);
    return link;
  });
  const named = new Map([...switches.values(), ...nodes].map(device => [device.name, device]));
  return {nodes, switches: [...switches.values()], links, named};
}

/** @param {End} end */
function portName(end) {
  return `${end.device.name}/${end.number}`;
}

/**
 * The links of a node, a switch or a port.
 * @param {Fabric} fabric @param {string} name @returns {Link[]}
 */
function linksNamed(fabric, name) {
  const owner = fabric.named.get(name.slice(0, name.lastIndexOf('/')));
  const ofPort = owner?.links.filter(link => portName(link.low) === name || portName(link.high) === name);
  return fabric.named.get(name)?.links ?? ofPort ?? [];
}

/** @param {string} series @param {(level: number, from: number, to: number) => void} visit */
function eachRepeat(series, visit) {
  for (let at = 0, slot = 0; at < series.length; ) {
    const level = LETTERS.indexOf(series[at++]);
    let repeats = 0;
    while (series[at] <= '9') repeats = 10 * repeats + Number(series[at++]);
    visit(level, slot, (slot += repeats || 1));
  }
}

/** @param {Float32Array} sums @param {string} series @param {number} weight */
function addShares(sums, series, weight) {
  eachRepeat(series, (level, from, to) => {
    const share = level === 1 ? TRACE : (level - 1) / (LETTERS.length - 2);
    for (let slot = from; level > 0 && slot < to; slot++) sums[slot] += weight * share;
  });
}

/**
 * The weighted mean of some stretches' traffic, with each link in the worst state that it has in some others.
 * @param {Fabric} fabric @param {[Stretch, number][]} traffic @param {Stretch[]} states @returns {View}
 */
function makeView(fabric, traffic, states) {
  const count = fabric.links.length;
  /** @type {View} */
  const view = {load: new Float32Array(2 * count), waiting: new Float32Array(2 * count), state: new Uint8Array(count), rates: {}};
  const total = traffic.reduce((sum, [, weight]) => sum + weight, 0);
  for (const [stretch, weight] of traffic) {
    addShares(view.load, stretch.load, weight / total);
    addShares(view.waiting, stretch.waiting, weight / total);
  }
  for (const stretch of states) {
    eachRepeat(stretch.state, (level, from, to) => {
      for (let index = from; index < to; index++) view.state[index] = Math.max(view.state[index], level);
    });
    Object.assign(view.rates, stretch.rates);
  }
  return view;
}

/**
 * In the busier direction.
 * @param {Float32Array} shares @param {Link} link
 */
function linkShare(shares, link) {
  return Math.max(shares[link.low.slot], shares[link.high.slot]);
}
