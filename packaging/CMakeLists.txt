# The installed tree and the .deb. The program finds its parts by paths from its own folder, so the layout under
# the prefix is fixed. Its helpers and drop-in libraries are installed where they are built, into lib/railyard.

add_executable(write-man-page man_page.c)
target_link_libraries(write-man-page PRIVATE railyard_cli)

add_custom_command(OUTPUT railyard.1 DEPENDS write-man-page man_page_end.roff VERBATIM
    COMMAND write-man-page > railyard.1
    COMMAND ${CMAKE_COMMAND} -E cat ${CMAKE_CURRENT_SOURCE_DIR}/man_page_end.roff >> railyard.1)
add_custom_command(OUTPUT scenario.json DEPENDS railyard ${PROJECT_SOURCE_DIR}/scenarios/schema/scenario.yaml VERBATIM
    COMMAND railyard schema > scenario.json)
add_custom_target(railyard_manual ALL DEPENDS railyard.1 scenario.json)

set(runnable OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
install(TARGETS railyard DESTINATION bin)
foreach(folder hardware labs models presets schema shipped)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/scenarios/${folder} DESTINATION share/railyard
        PATTERN slurm-place PERMISSIONS ${runnable})
endforeach()
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/scenario.json DESTINATION share/railyard/schema)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/railyard.1 DESTINATION share/man/man1)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME railyard)
install(FILES completion.zsh DESTINATION share/zsh/site-functions RENAME _railyard)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/railyard)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples DESTINATION share/doc/railyard
    PATTERN *.sh PERMISSIONS ${runnable})

set(package_list ${PROJECT_SOURCE_DIR}/scripts/packages.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${package_list})
file(STRINGS ${package_list} depends REGEX "^(run|lab) ")
list(TRANSFORM depends REPLACE "^[a-z]+ " "")
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian_layout.cmake)
set(CPACK_PACKAGE_CONTACT "Railyard's maintainers" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "GPU-cluster network on a laptop")
set(CPACK_PACKAGE_DESCRIPTION "\
Railyard models the switches, address spaces and congestion of an InfiniBand
or RoCE GPU cluster, and carries the RDMA of unmodified programs across that
model. It needs no root and no hardware.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "bash-completion, man-db")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "graphviz, libopenmpi-dev, openmpi-bin, opensm, openssh-server, tshark")
include(CPack)
