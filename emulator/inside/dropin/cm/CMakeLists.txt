# librdmacm.so.1. It uses only the public verbs API, so it binds to the system's library as any program does, and
# finds the drop-in one when it runs.

find_library(SYSTEM_IBVERBS ibverbs REQUIRED)
railyard_dropin(rdmacm SOVERSION 1 MAP librdmacm.map LIBRARIES ${SYSTEM_IBVERBS})
