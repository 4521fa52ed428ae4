# libibverbs.so.1, with the symbols of every release of rdma-core up to 65. Those of the system's library are
# added, so that the system's own programs start even when it is newer.

# The releases of rdma-core that gave its private interface a new version.
set(private_releases 15 16 17 18 19 20 21 22 25 33 34 57 59 64 65)
set(served_privately ibv_query_gid_type ibv_wr_opcode_str verbs_allow_disassociate_destroy) # by private.c

find_library(SYSTEM_IBVERBS ibverbs REQUIRED)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${SYSTEM_IBVERBS})
# With clang, CMAKE_NM is llvm-nm, which lacks the last option.
find_program(GNU_NM nm REQUIRED)
execute_process(COMMAND ${GNU_NM} --dynamic --defined-only --with-symbol-versions ${SYSTEM_IBVERBS}
    OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " [^A] [A-Za-z0-9_]+@@IBVERBS_[A-Z0-9_.]+" symbols "${listing}")

set(words "")
foreach(symbol ${symbols})
    string(REGEX MATCH "([A-Za-z0-9_]+)@@(.+)" versioned ${symbol})
    set(name ${CMAKE_MATCH_1})
    set(version ${CMAKE_MATCH_2})
    if(version MATCHES "^IBVERBS_PRIVATE_(.+)")
        list(APPEND private_releases ${CMAKE_MATCH_1})
        set(version PRIVATE)
    endif()
    if(name MATCHES "^ibv_(alloc|create|import|open|reg)_")
        string(APPEND name =NULL)
    endif()
    if(NOT name IN_LIST served_privately)
        list(APPEND words ${version}: ${name})
    endif()
endforeach()

list(REMOVE_DUPLICATES private_releases)
list(TRANSFORM private_releases PREPEND IBVERBS_PRIVATE_ OUTPUT_VARIABLE private_versions)
list(TRANSFORM private_releases PREPEND verbs_register_driver_ OUTPUT_VARIABLE registrations)
railyard_symbols(PRIVATE_VERSIONS ${private_versions} WORDS ${words} PRIVATE: ${registrations})
railyard_dropin(ibverbs SOVERSION 1)
