# The programs that run inside a guest. The boot image holds them, so they are never sanitised.

set(base ${PROJECT_SOURCE_DIR}/fabric-model/base)
add_library(railyard_agent_parts STATIC
    channel.c netlink.c network.c programs.c spawn.c system.c terminal.c
    ${base}/array.c ${base}/error.c ${base}/text.c)
target_link_libraries(railyard_agent_parts PUBLIC railyard_warnings)

add_executable(railyard-agent agent.c files.c)
target_link_libraries(railyard-agent PRIVATE railyard_agent_parts)
target_link_options(railyard-agent PRIVATE -static -s)

add_library(railyard-guest-verbs MODULE node_names.c verbs.c)
target_link_libraries(railyard-guest-verbs PRIVATE railyard_warnings ${CMAKE_DL_LIBS})
target_link_options(railyard-guest-verbs PRIVATE -s)
set_target_properties(railyard-guest-verbs PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_dependencies(railyard_emulator railyard-agent railyard-guest-verbs)
install(TARGETS railyard-agent railyard-guest-verbs DESTINATION lib/railyard)
