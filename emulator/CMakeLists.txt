pkg_check_modules(EMULATOR_LIBS REQUIRED IMPORTED_TARGET GLOBAL libuv>=1.43 libarchive>=3.4 jansson>=2.13
    libpcap>=1.10 sqlite3>=3.37 libmicrohttpd>=0.9.72 libcrypto>=3.0 libibmad>=5.3.39 yaml-0.1>=0.2.2
    libnghttp2>=1.43 libssl>=3.0)

# What runs on a node is linked on its own.
railyard_layer(railyard_emulator EXCLUDE "^inside/")
target_link_libraries(railyard_emulator PUBLIC railyard_model PkgConfig::EMULATOR_LIBS)

add_subdirectory(nebius/grpc)
target_link_libraries(railyard_emulator PUBLIC nebius_descriptors)

add_subdirectory(inside/agent)
add_subdirectory(inside/dropin)
add_subdirectory(inside/holder)
add_subdirectory(inside/tools)
