// One page stays open on a testbed while that is used, hangs, ends and starts again. The cases run in order.
import assert from 'node:assert/strict';
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {browser, cellOf, hue, narrowing, pipeline, railyard, shows, slideTo, tipOf} from './page.mjs';

let testbed;

function up(nodes, address) {
  testbed = JSON.parse(railyard(['up', 'superpod', '--set', `fabric.nodes=${nodes}`, '--listen', address, '--format', 'json']));
}

const apply = scenario => railyard(['apply', '-'], scenario);
const applyNarrowing = () => apply({...narrowing, fabric: undefined});

export const liveCases = {
  async the_live_page_follows_the_testbed() {
    up(33, '127.0.0.1:0');
    browser.requests = [];
    await browser.open(testbed.page_url);
    // The page's own waits pass ten times as fast.
    await browser.run(() => {
      const wait = setTimeout;
      window.setTimeout = (action, ms) => wait(action, Math.min(ms, 3000) / 10);
    });
    assert.equal(hue((await cellOf('node0001/2')).inside), 'none');
    apply({jobs: [{...pipeline.jobs[0], nodes: 'node[0001-0008]'}]});
    await shows('#steps', 'Backward');
    applyNarrowing();
    await shows('#findings', 'It hurt job copy.');
    await shows('#verdict', 'Passed');
    await slideTo(0.7);
    assert.equal(hue((await cellOf('node0001/2')).inside), 'orange');
    assert(browser.requests.every(request => request.startsWith(testbed.page_url) || request.startsWith('data:')));
  },

  async a_live_update_lists_each_event_and_leaves_the_slider_and_menu_alone() {
    const moment = await browser.text('#moment b');
    await browser.click('#su');
    await browser.until(() => document.querySelector('#su').matches(':open'));
    apply({events: [
      {at: '1ms', link: 'node0003/7', state: 'down'}, {at: '1ms', link: 'node0004/7', state: 'down'},
      {at: '2ms', link: 'node0006/1', state: 'down'}, {at: '2ms', link: 'node0006/1', state: 'up'},
      {at: '2ms', node: 'node0002', slowdown: 2}, {at: '3ms', grow: 34}]});
    await shows('#facts', '34 nodes');
    assert.deepEqual((await browser.text('#events')).match(/(?<=⚑ ).*/g), [
      'node0005/2 width 1x', 'node0003/7 down', 'node0004/7 down', 'node0006/1 down', 'node0006/1 up', 'node0002 slowdown 2', 'grow 34']);
    assert.equal(await browser.text('#moment b'), moment);
    assert(await browser.run(() => document.querySelector('#su').matches(':open')));
    await browser.press('Escape');
    await browser.click('#whole');
    assert.match(await tipOf('node0003/7'), /down/);
    await browser.click('.finding[data-key*="node0003/7"] button');
    assert.match(await browser.text('.counters'), /LinkDownedCounter\t1\t1/);
  },

  async the_live_verdict_is_that_of_the_latest_apply() {
    assert.throws(() => apply({events: [{at: 0, link: 'node0007/0', state: 'down'}], expect: ['findings.count == 0']}), {status: 1});
    await shows('#verdict', 'Failed');
    await shows('#expectations', '✕ findings.count == 0');
    applyNarrowing();
    await shows('#verdict', 'Passed');
    assert.match(await browser.text('#events'), /node0003\/7 down\s+earlier/);
    assert.throws(() => apply({events: [{at: 0, link: 'node9999/0', state: 'down'}]}), {status: 2});
    await shows('#verdict', 'Failed');
  },

  async the_page_is_not_live_while_the_testbed_hangs() {
    await shows('#connection', 'Live');
    process.kill(testbed.pid, 'SIGSTOP');
    try {
      await shows('#connection', 'does not answer');
    } finally {
      process.kill(testbed.pid, 'SIGCONT');
    }
    await shows('#connection', 'Live');
  },

  async the_live_page_outlasts_down_and_a_smaller_fabric() {
    await browser.run(() => enter(scopeOfSu(1)));
    const client = spawn(process.env.RAILYARD, ['apply', '-'], {stdio: ['pipe', 'ignore', 'ignore']});
    const ended = once(client, 'exit');
    client.stdin.end(JSON.stringify({jobs: [{...narrowing.jobs[0], size: 64, count: 1e9, depth: 1, kind: 'storage'}]}));
    await shows('#verdict', 'Running');
    assert.deepEqual(browser.problems, []);
    railyard(['down', '--purge']);
    await ended;
    await shows('#connection', 'does not answer');
    assert.doesNotMatch(await browser.text('body'), /running/i);
    up(4, new URL(testbed.page_url).host);
    await browser.until(() => page.data.nodes.length === 4);
    await shows('#connection', 'Live');
    assert.equal((await cellOf('node0004/0')).inside[3], 255);
    await browser.send('Page.navigate', {url: 'about:blank'});
    browser.problems = browser.problems.filter(problem => !problem.includes('ERR_'));
  },
};
