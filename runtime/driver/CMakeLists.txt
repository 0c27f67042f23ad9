add_library(cg_driver STATIC compiler.cpp pipeline.cpp)
target_link_libraries(cg_driver PUBLIC cg_core Threads::Threads)
foreach(stage IN LISTS stages)
  target_link_libraries(cg_driver PUBLIC cg_${stage})
endforeach()

# What makes a command of the library. It stands apart from main() so that tests can link it.
add_library(cg_command STATIC command_line.cpp files.cpp)
target_compile_definitions(cg_command PRIVATE CODEGEN_VERSION="${PROJECT_VERSION}")
target_link_libraries(cg_command PUBLIC cg_core)

add_executable(cgrun main.cpp)
target_link_libraries(cgrun PRIVATE cg_command cg_targets cg_driver)
target_compile_options(cgrun PRIVATE $<$<CONFIG:Release>:-Os>)
# spdlog's own targets would link fmt's shared library.
target_include_directories(cgrun SYSTEM PRIVATE
                           $<TARGET_PROPERTY:spdlog::spdlog_header_only,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(cgrun PRIVATE SPDLOG_FMT_EXTERNAL)
target_link_options(cgrun PRIVATE ${cgrun_link_options})
