pkg_check_modules(VERBS REQUIRED IMPORTED_TARGET GLOBAL libibverbs>=1.14.39 librdmacm>=1.3.39)

railyard_layer(railyard_cli EXCLUDE "^main\\.c$")
target_link_libraries(railyard_cli PUBLIC railyard_scenarios PkgConfig::VERBS)

add_executable(railyard main.c)
target_link_libraries(railyard PRIVATE railyard_cli)

# For launchers that take one word in place of ssh.
add_custom_command(TARGET railyard POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -E create_symlink railyard ${PROJECT_BINARY_DIR}/railyard-rsh)
install(FILES ${PROJECT_BINARY_DIR}/railyard-rsh DESTINATION bin)
