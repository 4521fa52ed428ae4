# What every layer is compiled with.

# Fused multiply-add is off so that a seed gives the same bytes on every processor.
add_library(railyard_warnings INTERFACE)
target_include_directories(railyard_warnings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(railyard_warnings INTERFACE _GNU_SOURCE RAILYARD_VERSION="${PROJECT_VERSION}")
target_compile_options(railyard_warnings INTERFACE
    -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -ffp-contract=off
    $<$<BOOL:${RAILYARD_WERROR}>:-Werror>)

add_library(railyard_sanitizers INTERFACE)
if(RAILYARD_SANITIZE)
    target_compile_options(railyard_sanitizers INTERFACE
        -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(railyard_sanitizers INTERFACE -fsanitize=address,undefined)
    # Relocating the sanitisers' tables would take a quarter of each start of a program.
    target_link_options(railyard_sanitizers INTERFACE $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-no-pie>)
endif()

# railyard_layer(NAME [EXCLUDE REGEX]): a static library of every C file under the current folder.
function(railyard_layer name)
    cmake_parse_arguments(LAYER "" "EXCLUDE" "" ${ARGN})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
    if(LAYER_EXCLUDE)
        list(FILTER sources EXCLUDE REGEX "${LAYER_EXCLUDE}")
    endif()
    if(sources)
        add_library(${name} STATIC ${sources})
    else()
        add_library(${name} STATIC ${PROJECT_SOURCE_DIR}/fabric-model/base/error.c)
    endif()
    target_link_libraries(${name} PUBLIC railyard_warnings railyard_sanitizers)
endfunction()
