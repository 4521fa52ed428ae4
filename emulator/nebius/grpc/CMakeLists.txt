# protobuf-c's descriptors of the messages in proto/. No source includes the generated headers, so the linters never
# meet them, and the generated files hold only tables, so they are compiled without optimisation or sanitisers.
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET GLOBAL libprotobuf-c>=1.3.3)
find_program(PROTOC_C protoc-c REQUIRED)
find_path(PROTOBUF_IMPORTS google/protobuf/timestamp.proto REQUIRED)

file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/proto proto/*.proto)
list(TRANSFORM protos PREPEND proto/ OUTPUT_VARIABLE declarations)
list(APPEND protos google/protobuf/any.proto google/protobuf/timestamp.proto)
list(TRANSFORM protos REPLACE "\\.proto$" ".pb-c.c" OUTPUT_VARIABLE generated)
add_custom_command(OUTPUT ${generated} DEPENDS ${declarations} VERBATIM
    COMMAND ${PROTOC_C} -I${CMAKE_CURRENT_SOURCE_DIR}/proto -I${PROTOBUF_IMPORTS} --c_out=. ${protos})

add_library(nebius_descriptors STATIC ${generated})
target_include_directories(nebius_descriptors PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(nebius_descriptors PRIVATE -O0 -g0 -w)
target_link_libraries(nebius_descriptors PUBLIC PkgConfig::PROTOBUF_C)
