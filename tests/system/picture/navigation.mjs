// Finding one's way in the report: scrolling, the keyboard's focus and search.
import assert from 'node:assert/strict';
import {browser, cellOf, openReport} from './page.mjs';

async function type(text) {
  await browser.run(() => {
    document.querySelector('#find').focus();
    document.querySelector('#find').select();
  });
  await browser.send('Input.insertText', {text});
}

// Whether nothing covers the NIC's cell, and it is in the window.
async function inSight(port) {
  return browser.run(({x, y}) => document.elementFromPoint(x, y)?.id === 'fabric', (await cellOf(port)).place);
}

const focusOn = selector => browser.run(css => document.querySelector(css).focus(), selector);
const focusIsIn = selector => browser.run(css => document.querySelector(css).contains(document.activeElement), selector);

let opened = false;

// Its faulty link is in the lowest row of the picture.
async function openTwoSus() {
  if (!opened) {
    await openReport('two-sus', {
      fabric: {preset: 'superpod', nodes: 64}, description: 'A long text. '.repeat(60),
      jobs: [{kind: 'permutation', size: '1MiB'}], events: [{at: 0, link: 'node0064/0', width: '1x'}],
    });
  }
  opened = true;
  await browser.press('Escape');
}

export const navigationCases = {
  async what_is_chosen_comes_into_sight_in_a_small_window() {
    await openTwoSus();
    for (const size of [[800, 700], [1366, 650]]) {
      await browser.resize(...size);
      await browser.until(() => page.layout.width === document.querySelector('#fabric').clientWidth);
      await browser.run(() => scrollTo(0, 0));
      assert(!await inSight('node0064/0'));
      await browser.click('.finding[data-key*=degraded_link] button');
      assert(await inSight('node0064/0'));
      await browser.run(() => scrollTo(0, 0));
      await type('node0032/7');
      assert(await inSight('node0032/7'));
      assert(await browser.run(() => document.querySelector('#find').getBoundingClientRect().top >= 0));
    }
    await browser.resize();
  },

  async the_focus_outlasts_the_menu_and_the_lists() {
    await openTwoSus();
    await focusOn('#su');
    for (const su of ['su001', 'su002']) {
      await browser.press('ArrowDown');
      assert.equal(await browser.run(() => page.data.sus[page.scope.su]), su);
      assert(await focusIsIn('#su'));
    }
    for (const list of ['#links', '#findings', '#events']) {
      await focusOn(`${list} button`);
      await browser.press('Enter');
      assert.match(await browser.text('#links-title'), /^1 link highlighted/i);
      assert(await focusIsIn(list), list);
      await browser.press('Escape');
      assert(await focusIsIn(list), list);
    }
  },

  async search_takes_ports_sus_and_hostlists_in_any_case() {
    await openTwoSus();
    for (const [text, links, message] of [
      ['NODE0007/3', 1, ''], ['Leaf001/2', 1, ''], ['Node[0001-0003,0040]', 32, ''], ['node0001, node0002', 16, ''],
      ['node00[09-10]/[0-1]', 4, ''], ['e006', 40 + 64, ''], ['node[0064-0065]', 8, 'Nothing matches node0065'], ['gpu7', 0, 'Nothing matches gpu7'],
      ['node[1-99999999999]', 0, 'Nothing matches node[1-99999999999]'], ['node[', 0, 'Nothing matches node['], ['SU002', 256, ''],
    ]) {
      await type(text);
      assert.deepEqual([text, await browser.run(() => page.lit.size), await browser.text('#found')], [text, links, message]);
    }
    assert.equal(await browser.text('#su option:checked'), 'su002');
  },
};
