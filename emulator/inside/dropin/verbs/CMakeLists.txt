# libibverbs.so.1. Its symbols and their versions are read from the system's library, because the private version
# that ibv_devinfo and the providers bind to changes with each release of rdma-core.

find_library(SYSTEM_IBVERBS ibverbs REQUIRED)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${SYSTEM_IBVERBS})
# With clang, CMAKE_NM is llvm-nm, which lacks the last option.
find_program(GNU_NM nm REQUIRED)
execute_process(COMMAND ${GNU_NM} --dynamic --defined-only --with-symbol-versions ${SYSTEM_IBVERBS}
    OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " [^A] [A-Za-z0-9_]+@@?IBVERBS_[A-Z0-9_.]+" symbols "${listing}")

set(returns_pointer "^(ibv_(alloc|create|import|open|reg)_|ibv_get_device_(list|name)|_?verbs_(open|init_and))")
set(refusals "")
set(versions "")
foreach(symbol ${symbols})
    string(REGEX MATCH "([A-Za-z0-9_]+)(@@?)(.+)" versioned ${symbol})
    set(name ${CMAKE_MATCH_1})
    set(binding ${CMAKE_MATCH_2})
    set(version ${CMAKE_MATCH_3})
    list(APPEND versions ${version})
    set(refuse REFUSE_ERRNO)
    if(name MATCHES "${returns_pointer}")
        set(refuse REFUSE_NULL)
    endif()
    if(binding STREQUAL "@@")
        string(APPEND exports_${version} "    ${name};\n")
        string(APPEND refusals "${refuse}(${name});\n")
    else()
        # A superseded version has other structures, so it is refused even when the current one is served.
        string(MAKE_C_IDENTIFIER ${versioned} superseded)
        string(APPEND refusals "${refuse}(${superseded});\n__asm__(\".symver ${superseded}, ${versioned}\");\n")
    endif()
endforeach()

# Hiding the rest in a version of its own leaves the superseded symbols visible in theirs.
list(REMOVE_DUPLICATES versions)
set(map "RAILYARD_HIDDEN {\n    local: *;\n};\n")
foreach(version ${versions})
    string(APPEND map "${version} {\n${exports_${version}}};\n")
endforeach()
file(CONFIGURE OUTPUT libibverbs.map CONTENT "${map}" @ONLY)
configure_file(refusals.c.in refusals.c @ONLY)

file(GLOB sources CONFIGURE_DEPENDS *.c)
railyard_dropin(ibverbs SOVERSION 1 MAP ${CMAKE_CURRENT_BINARY_DIR}/libibverbs.map
    SOURCES ${sources} ${CMAKE_CURRENT_BINARY_DIR}/refusals.c)
