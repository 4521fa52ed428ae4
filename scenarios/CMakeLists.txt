pkg_check_modules(SCENARIO_LIBS REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1>=0.2.2 jansson>=2.13 icu-uc>=67)

railyard_layer(railyard_scenarios)
target_link_libraries(railyard_scenarios PUBLIC railyard_emulator PkgConfig::SCENARIO_LIBS)

set(page ${CMAKE_CURRENT_SOURCE_DIR}/picture/page)
file(GLOB page_files CONFIGURE_DEPENDS ${page}/*)
add_custom_command(OUTPUT page.c DEPENDS picture/embed.cmake ${page_files}
    COMMAND ${CMAKE_COMMAND} -DPAGE=${page} -DOUTPUT=page.c -P ${CMAKE_CURRENT_SOURCE_DIR}/picture/embed.cmake)
target_sources(railyard_scenarios PRIVATE page.c)

# The program looks for its data in share/railyard beside itself, or beside its bin folder.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/railyard)
foreach(folder hardware labs models presets schema shipped)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/share/railyard/${folder} SYMBOLIC)
endforeach()
