# The process that is a node on the soft data path. It is never sanitised: the leak checker cannot work as the
# first process of a PID namespace.

add_executable(railyard-keeper forwarder.c holder.c mounts.c namespaces.c)
target_link_libraries(railyard-keeper PRIVATE railyard_agent_parts railyard_dropin_common)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/soft)
add_dependencies(railyard_emulator railyard-keeper)
install(TARGETS railyard-keeper DESTINATION lib/railyard)
