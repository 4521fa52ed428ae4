// Keeps a testbed's page up to date, by asking the address that it came from.
'use strict';

const POLL_MS = 1000;
/** A large fabric is asked less often, so that the page takes little of the testbed's time. */
const REST_PER_MS_OF_WORK = 10;
/** An answer that takes longer is still waited for, but the page no longer claims to be live. */
const PATIENCE_MS = 3000;
const NO_ANSWER = 'The testbed does not answer';

/** @param {string} trouble empty when there is none */
function showConnection(trouble) {
  const text = trouble || '● Live';
  if (byId('connection').textContent === text) return;
  Object.assign(byId('connection'), {hidden: false, className: trouble ? 'badge bad' : 'badge', textContent: text});
  if (Boolean(page.lost) === Boolean(trouble)) return;
  page.lost = Boolean(trouble);
  load(page.data);
}

/**
 * Without `data` or `trouble`, nothing has changed.
 * @returns {Promise<{data?: Data, trouble?: string}>}
 */
async function fetchNews() {
  const address = new URL(location.href);
  address.searchParams.set('since', page.data.revision ?? '');
  const alarm = setTimeout(() => showConnection(NO_ANSWER), PATIENCE_MS);
  try {
    const answer = await fetch(address.href);
    if (answer.status === 403) return {trouble: 'The testbed refuses this page; reload it to see why'};
    return answer.status === 204 ? {} : answer.ok ? {data: await answer.json()} : {trouble: NO_ANSWER};
  } catch {
    return {trouble: NO_ANSWER};
  } finally {
    clearTimeout(alarm);
  }
}

async function followTestbed() {
  showConnection('');
  for (let restMs = POLL_MS; ; ) {
    await new Promise(resolve => setTimeout(resolve, restMs));
    if (document.hidden) continue;
    const began = performance.now();
    const {data, trouble = ''} = await fetchNews();
    restMs = page.lost ? POLL_MS : Math.min(10 * POLL_MS, Math.max(POLL_MS, REST_PER_MS_OF_WORK * (performance.now() - began)));
    if (data) load(data);
    showConnection(trouble);
  }
}
