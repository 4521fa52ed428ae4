/* The list of services. */
#include "emulator/node/service.h"

#include "emulator/mad/mad.h"
#include "emulator/soft/cm.h"
#include "emulator/soft/model_clock.h"
#include "emulator/soft/relay.h"

const struct service *const services[] = {
    &mad_service, &model_clock_service, &relay_service, &cm_service, NULL,
};
