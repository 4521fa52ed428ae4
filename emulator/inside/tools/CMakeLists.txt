# The programs and the Python package of a node with GPUs. Like the libraries beside them, they are never sanitised.

set(gpus_folder ${PROJECT_BINARY_DIR}/soft/gpus)

file(GLOB base_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/fabric-model/base/*.c)
add_library(railyard_tool_base STATIC ${base_sources} ${PROJECT_SOURCE_DIR}/fabric-model/hardware/pci.c)
target_link_libraries(railyard_tool_base PUBLIC railyard_warnings m)

# gpu_tool(NAME FOLDER [LIBRARY...])
function(gpu_tool name folder)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    add_executable(${name} ${sources})
    target_link_libraries(${name} PRIVATE railyard_tool_base ${ARGN})
    set_target_properties(${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${gpus_folder}/bin BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/..)
    add_dependencies(railyard_dropins ${name})
    install(TARGETS ${name} DESTINATION lib/railyard/soft/gpus/bin)
endfunction()

gpu_tool(nvidia-smi nvidia_smi)
gpu_tool(railyard-allreduce all_reduce dropin_nccl dropin_cudart dropin_railyard-gpu)

# As an archive it is one file for a node to mount, and Python writes no cache beside it.
file(GLOB python_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/torch
    torch/railyard_torch/*.py torch/*.dist-info/*)
list(TRANSFORM python_files PREPEND torch/ OUTPUT_VARIABLE python_sources)
add_custom_command(OUTPUT ${gpus_folder}/python.zip DEPENDS ${python_sources}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/torch
    COMMAND ${CMAKE_COMMAND} -E tar cf ${gpus_folder}/python.zip --format=zip ${python_files})
add_custom_target(railyard_torch DEPENDS ${gpus_folder}/python.zip)
add_dependencies(railyard_dropins railyard_torch)
install(FILES ${gpus_folder}/python.zip DESTINATION lib/railyard/soft/gpus)
