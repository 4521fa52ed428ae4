pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka>=1.1.5)

# Each NAME_test.c is a cmocka program and each NAME_test.sh a system test; any other C file is shared support.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
file(GLOB_RECURSE system_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.sh)
list(FILTER sources EXCLUDE REGEX "^fuzz/libraries/|^conformance/")
list(FILTER sources EXCLUDE REGEX "^system/node/")
set(unit_tests ${sources})
list(FILTER unit_tests INCLUDE REGEX "_test\\.c$")
list(FILTER sources EXCLUDE REGEX "_test\\.c$")

add_library(test_support STATIC ${sources})
target_link_libraries(test_support PUBLIC railyard_scenarios PkgConfig::CMOCKA)

# The drop-in libraries under the sanitisers, with their fuzz targets. Nothing else is exported, since the programs
# that load it link the system's libraries too.
set(dropin ${PROJECT_SOURCE_DIR}/emulator/inside/dropin)
file(GLOB library_sources CONFIGURE_DEPENDS
    fuzz/libraries/*.c ${dropin}/verbs/*.c ${dropin}/cm/*.c ${dropin}/umad/*.c ${dropin}/common/*.c)
list(FILTER library_sources EXCLUDE REGEX "/private\\.c$") # it needs symbol versions
add_library(fuzz_libraries SHARED ${library_sources}
    ${PROJECT_SOURCE_DIR}/emulator/soft/shared_memory.c ${PROJECT_SOURCE_DIR}/fabric-model/base/array.c)
target_link_libraries(fuzz_libraries PRIVATE railyard_warnings railyard_sanitizers PkgConfig::CMOCKA)
target_link_options(fuzz_libraries PRIVATE
    LINKER:--wrap=dropin_connect LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/fuzz/libraries/exports.map)

# What scripts/fuzz builds, with clang. Every build replays the targets' inputs, as the test fuzz/replay.
option(RAILYARD_FUZZ "Instrument the code for libFuzzer, and build the fuzzer" OFF)
if(RAILYARD_FUZZ)
    target_compile_options(railyard_sanitizers INTERFACE -fsanitize=fuzzer-no-link)
    target_link_options(railyard_sanitizers INTERFACE -fsanitize=fuzzer-no-link)
    add_executable(fuzzer fuzz/libfuzzer.c)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
    target_link_libraries(fuzzer PRIVATE test_support railyard_cli fuzz_libraries)
endif()

# It runs on a node like any user's program: unsanitised, and linked against the system's libibverbs.
file(GLOB conformance_sources CONFIGURE_DEPENDS conformance/*.c)
add_executable(verbs-conformance ${conformance_sources})
target_link_libraries(verbs-conformance PRIVATE railyard_warnings ibverbs)
add_executable(cm-conformance conformance/cm/main.c)
target_link_libraries(cm-conformance PRIVATE railyard_warnings PkgConfig::CMOCKA rdmacm ibverbs)
file(GLOB nccl_conformance_sources CONFIGURE_DEPENDS conformance/nccl/*.c)
add_executable(nccl-conformance ${nccl_conformance_sources})
target_link_libraries(nccl-conformance PRIVATE railyard_warnings dropin_nccl dropin_cudart dropin_nccl m)
add_executable(node-probe system/node/probe.c)
target_link_libraries(node-probe PRIVATE railyard_warnings ${CMAKE_DL_LIBS})
file(GLOB cuda_sources CONFIGURE_DEPENDS system/node/cuda/*.c)
add_executable(cuda12-checks ${cuda_sources})
target_link_libraries(cuda12-checks PRIVATE railyard_warnings PkgConfig::CMOCKA dropin_cudart12 dropin_nccl m)
add_executable(cuda13-checks ${cuda_sources})
target_link_libraries(cuda13-checks PRIVATE railyard_warnings PkgConfig::CMOCKA dropin_cudart dropin_nccl m)

pkg_check_modules(MPI REQUIRED IMPORTED_TARGET ompi-c)
add_executable(mpi-all-reduce ${PROJECT_SOURCE_DIR}/examples/all_reduce.c)
target_link_libraries(mpi-all-reduce PRIVATE railyard_warnings PkgConfig::MPI)
add_executable(nccl-timing system/node/nccl_timing.c)
target_link_libraries(nccl-timing PRIVATE railyard_warnings PkgConfig::MPI dropin_nccl dropin_cudart)
add_executable(deadlines system/node/deadlines.c)
target_link_libraries(deadlines PRIVATE railyard_warnings dropin_nccl)

set(environment
    RAILYARD=$<TARGET_FILE:railyard>
    RAILYARD_SOURCE=${PROJECT_SOURCE_DIR}
    RAILYARD_SHARED=${PROJECT_SOURCE_DIR}/../shared)

foreach(source ${unit_tests})
    string(REGEX REPLACE "_test\\.c$" "" name ${source})
    string(MAKE_C_IDENTIFIER test_${name} target)
    add_executable(${target} ${source})
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    target_link_libraries(${target} PRIVATE test_support)
    if(NOT name MATCHES "^fabric-model/")
        target_link_libraries(${target} PRIVATE railyard_cli)
    endif()
    if(name MATCHES "^fabric-model/allocation/")
        foreach(function malloc calloc realloc aligned_alloc strdup strndup free)
            target_link_options(${target} PRIVATE LINKER:--wrap=${function})
        endforeach()
    endif()
    add_test(NAME ${name} COMMAND ${target})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 120 SKIP_RETURN_CODE 77)
endforeach()

target_link_libraries(test_fuzz_replay PRIVATE fuzz_libraries)

foreach(script ${system_tests})
    string(REGEX REPLACE "_test\\.sh$" "" name ${script})
    add_test(NAME ${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${script})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 400 SKIP_RETURN_CODE 77)
    # Guests that are starved of processor time miss their transport's deadlines, so their tests run alone.
    file(STRINGS ${script} boots_guests REGEX "guests\\.sh|datapath[ =]rxe")
    list(FILTER boots_guests EXCLUDE REGEX "doctor --datapath")
    file(STRINGS ${script} only_soft REGEX "^datapath=soft$")
    if(boots_guests AND NOT only_soft)
        set_tests_properties(${name} PROPERTIES RUN_SERIAL ON LABELS guests)
    endif()
endforeach()
