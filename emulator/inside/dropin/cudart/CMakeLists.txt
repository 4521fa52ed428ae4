# libcudart.so.13 and .12, from the same sources. Each gives its symbols its own name as their version, as NVIDIA's do.

foreach(major 12 13)
    file(CONFIGURE OUTPUT ${major}.map CONTENT "libcudart.so.${major} {\n    global: cuda*; __cuda*;\n    local: *;\n};\n")
endforeach()
set(common FOLDER gpus LIBRARIES dropin_railyard-gpu)
railyard_dropin(cudart SOVERSION 13 MAP ${CMAKE_CURRENT_BINARY_DIR}/13.map ${common})
railyard_dropin(cudart12 SOVERSION 12 MAP ${CMAKE_CURRENT_BINARY_DIR}/12.map OLDER_THAN cudart ${common})
target_compile_definitions(dropin_cudart12 PUBLIC CUDART_VERSION=12090)
foreach(target dropin_cudart dropin_cudart12)
    target_include_directories(${target} INTERFACE include)
endforeach()
