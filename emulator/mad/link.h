/* A port's physical link in PortInfo's codes: its state, width and speed, and a manager's changes to them. */
#ifndef EMULATOR_MAD_LINK_H
#define EMULATOR_MAD_LINK_H

#include "emulator/mad/mad.h"

/* PortInfo's PortPhysicalState. */
enum mad_physical_state {
    MAD_LINK_POLLING = 2,
    MAD_LINK_DISABLED = 3,
    MAD_LINK_UP = 5,
};

/* Fills in the link's fields of a PortInfo. */
void mad_link_describe(const struct mad_subnet *subnet, uint32_t port, uint8_t *data);
/* Does to the model what a PortInfo asks of the link, and adds that to the history. Returns a UMAD_STATUS_*.
 */
uint16_t mad_link_change(struct mad_subnet *subnet, uint32_t port, uint8_t *data);
/* As the kernel rounds it: 56,000 for four FDR lanes. */
uint32_t mad_link_rate_mbps(const struct port *port);

#endif
