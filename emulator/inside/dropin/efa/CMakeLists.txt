# libefa.so.1, which libfabric and UCX link. No device is one of Amazon's, so it refuses every call.

railyard_symbols()
railyard_dropin(efa SOVERSION 1)
