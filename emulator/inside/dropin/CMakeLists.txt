# The libraries that stand in for rdma-core's on the soft data path. They are loaded into other people's
# programs, so they are never sanitised.

find_package(Threads REQUIRED)
include(symbols.cmake)
set(DROPIN_FOLDER ${PROJECT_BINARY_DIR}/soft)

# An archive, so that each library takes only what it calls.
file(GLOB common_sources CONFIGURE_DEPENDS common/*.c)
file(GLOB clock_sources CONFIGURE_DEPENDS common/clock*.c)
list(REMOVE_ITEM common_sources ${clock_sources})
add_library(railyard_dropin_common STATIC ${common_sources} ${PROJECT_SOURCE_DIR}/fabric-model/base/array.c)
set_target_properties(railyard_dropin_common PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(railyard_dropin_common PUBLIC railyard_warnings Threads::Threads ${CMAKE_DL_LIBS})

add_custom_target(railyard_dropins)
add_dependencies(railyard_emulator railyard_dropins)

# railyard_dropin(NAME SOVERSION N [FOLDER DIR] [MAP FILE] [OLDER_THAN OTHER] [LIBRARIES TARGET...]): the target
# dropin_NAME, which is soft/DIR/libNAME.so.N and its link libNAME.so, from every C file in the current folder. MAP is
# the version script; without it, the library has the symbols of railyard_symbols(). With OLDER_THAN it is
# libOTHER.so.N, and leaves the link to the newer version.
function(railyard_dropin name)
    cmake_parse_arguments(ARG "" "SOVERSION;MAP;FOLDER;OLDER_THAN" "LIBRARIES" ${ARGN})
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    if(NOT ARG_MAP)
        set(ARG_MAP ${CMAKE_CURRENT_BINARY_DIR}/symbols.map)
        list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/refusals.c)
    endif()
    get_filename_component(map ${ARG_MAP} ABSOLUTE)
    add_library(dropin_${name} SHARED ${sources})
    target_include_directories(dropin_${name} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(dropin_${name} PRIVATE railyard_dropin_common ${ARG_LIBRARIES})
    target_link_options(dropin_${name} PRIVATE LINKER:--version-script=${map} LINKER:--no-undefined)
    set_target_properties(dropin_${name} PROPERTIES LINK_DEPENDS ${map}
        LIBRARY_OUTPUT_DIRECTORY ${DROPIN_FOLDER}/${ARG_FOLDER} BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
    add_dependencies(railyard_dropins dropin_${name})
    install(TARGETS dropin_${name} DESTINATION lib/railyard/soft/${ARG_FOLDER})
    if(ARG_OLDER_THAN)
        set_target_properties(dropin_${name} PROPERTIES OUTPUT_NAME ${ARG_OLDER_THAN} SUFFIX .so.${ARG_SOVERSION})
        return()
    endif()
    set_target_properties(dropin_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${ARG_SOVERSION})
    # It needs itself by the name of its link. The loader then knows it by both, and dlopen("libNAME.so") finds
    # no other copy. Only DT_RPATH outranks a program's own search path.
    add_library(link_name_${name} SHARED ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/link_name.c)
    set_target_properties(link_name_${name} PROPERTIES OUTPUT_NAME ${name})
    add_dependencies(dropin_${name} link_name_${name})
    target_link_options(dropin_${name} PRIVATE LINKER:--disable-new-dtags
        LINKER:--push-state,--no-as-needed,$<TARGET_FILE:link_name_${name}>,--pop-state)
endfunction()

file(GLOB libraries CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(library ${libraries})
    get_filename_component(folder ${library} DIRECTORY)
    add_subdirectory(${folder})
endforeach()

# A process must have one model clock. From the archive, any library that calls clock_gettime() would get its own.
target_sources(dropin_ibverbs PRIVATE ${clock_sources})
