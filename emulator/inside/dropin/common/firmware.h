/* What the drop-in libraries say an adapter runs. */
#ifndef EMULATOR_INSIDE_DROPIN_COMMON_FIRMWARE_H
#define EMULATOR_INSIDE_DROPIN_COMMON_FIRMWARE_H

#define DROPIN_FIRMWARE "28.39.1002" /* a ConnectX-7 release */

#endif
