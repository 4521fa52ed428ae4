cmake_minimum_required(VERSION 3.21)
project(railyard VERSION 0.1.0 LANGUAGES C)

option(RAILYARD_TESTS "Build the tests" OFF)
option(RAILYARD_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(RAILYARD_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(CheckSymbolExists)
set(CMAKE_REQUIRED_DEFINITIONS -D_GNU_SOURCE)
check_symbol_exists(closefrom unistd.h RAILYARD_HAS_CLOSEFROM)
if(NOT RAILYARD_HAS_CLOSEFROM)
    message(FATAL_ERROR "Railyard needs glibc 2.34 or later")
endif()

# Each layer states the oldest libraries that it builds against; docs/guides/install.md lists them.
find_package(PkgConfig REQUIRED)
include(cmake/layer.cmake)

add_subdirectory(fabric-model)
add_subdirectory(emulator)
add_subdirectory(scenarios)
add_subdirectory(cli)
add_subdirectory(packaging)

if(RAILYARD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
