// The counters of a link's two ends, as perfquery names them.
'use strict';

/** In perfquery's order, by their names in ports.csv. @type {Record<string, string>} */
const PORT_COUNTERS = {
  symbol_errors: 'SymbolErrorCounter', link_downed: 'LinkDownedCounter', rcv_errors: 'PortRcvErrors',
  relay_errors: 'PortRcvSwitchRelayErrors', discards: 'PortXmitDiscards', xmit_bytes: 'PortXmitData', rcv_bytes: 'PortRcvData',
  xmit_packets: 'PortXmitPkts', rcv_packets: 'PortRcvPkts', xmit_wait: 'PortXmitWait',
};
/** These have no InfiniBand name, and show only above zero. @type {Record<string, string>} */
const OTHER_COUNTERS = {
  marked_packets: 'Marked FECN or ECN', cnps_sent: 'np_cnp_sent', cnps_handled: 'rp_cnp_handled', xmit_pauses: 'tx_prio_pause', rcv_pauses: 'rx_prio_pause',
};
const BYTES_IN_DATA_UNIT = 4n;

/** @param {Link} link */
function describeCounters(link) {
  const {counters, revision} = page.data;
  if (!counters) return make('p', 'soft', 'The counters show when the jobs have ended.');
  const ends = [link.low, link.high];
  /** @type {(name: string) => bigint[]} */
  const valuesOf = name => ends.map(end => {
    const value = BigInt(counters.rows[counters.ends[end.slot]].split(',')[counters.names.indexOf(name)] ?? 0);
    return name.endsWith('_bytes') ? value / BYTES_IN_DATA_UNIT : value;
  });
  const shown = [...Object.entries(PORT_COUNTERS), ...Object.entries(OTHER_COUNTERS).filter(([name]) => valuesOf(name).some(Boolean))];
  return make('div', 'counters',
    make('table', '', makeRow('th', ['Counter', ...ends.map(portName)]),
         ...shown.map(([name, label]) => makeRow('td', [label, ...valuesOf(name).map(String)]))),
    make('p', 'soft', `${revision ? 'As perfquery shows them now' : 'Over the whole run'}. Data is in units of 4 bytes.`));
}
