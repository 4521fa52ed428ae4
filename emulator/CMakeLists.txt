pkg_check_modules(EMULATOR_LIBS REQUIRED IMPORTED_TARGET GLOBAL libuv libarchive jansson libpcap
    sqlite3 libmicrohttpd libcrypto libibmad)

# What runs on a node is linked on its own.
railyard_layer(railyard_emulator EXCLUDE "^inside/")
target_link_libraries(railyard_emulator PUBLIC railyard_model PkgConfig::EMULATOR_LIBS)

add_subdirectory(inside/agent)
add_subdirectory(inside/dropin)
add_subdirectory(inside/holder)
