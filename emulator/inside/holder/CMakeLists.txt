# The process that is a node on the soft data path. It is never sanitised: the leak checker cannot work as the
# first process of a PID namespace.

add_executable(railyard-keeper folders.c forwarder.c holder.c mounts.c namespaces.c software.c sysfs.c tmp.c)
target_sources(railyard-keeper PRIVATE accounts.c confine.c connection.c copy.c endpoints.c sshd.c view.c)
target_link_libraries(railyard-keeper PRIVATE railyard_agent_parts railyard_dropin_common)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/soft/gpus)
add_dependencies(railyard_emulator railyard-keeper)
install(TARGETS railyard-keeper DESTINATION lib/railyard)

# Every process of a node loads it, so it exports nothing but its hooks.
add_library(railyard-hooks MODULE hooks.c login_hooks.c folders.c ../agent/system.c)
target_link_libraries(railyard-hooks PRIVATE railyard_warnings ${CMAKE_DL_LIBS})
target_link_options(railyard-hooks PRIVATE LINKER:--no-undefined)
set_target_properties(railyard-hooks PROPERTIES
    PREFIX "" C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/soft)
add_dependencies(railyard-keeper railyard-hooks)
install(TARGETS railyard-hooks DESTINATION lib/railyard/soft)
