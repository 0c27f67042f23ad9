cmake_minimum_required(VERSION 4.4)
project(codegen VERSION 0.1.0 LANGUAGES CXX)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "GCC 16 or later is needed, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}.")
endif()

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
option(CODEGEN_WERROR "Treat compiler warnings as errors" OFF)
option(CODEGEN_TESTS "Build the tests" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${CODEGEN_WERROR}>:-Werror>)

# Most modules are so small that loading shared libraries would take longer than compiling them.
option(CODEGEN_STATIC "Link cgrun statically where that works" ON)
include(CheckLinkerFlag)
check_linker_flag(CXX -static CODEGEN_CAN_LINK_STATICALLY)
if(CODEGEN_STATIC AND CODEGEN_CAN_LINK_STATICALLY AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  # The unwinder can search the linker's table, so start-up need not register and sort the frames. Wrapping these weak
  # references leaves them null.
  set(cgrun_link_options -static LINKER:--gc-sections,--eh-frame-hdr
                         LINKER:--wrap=__register_frame_info,--wrap=__deregister_frame_info)
  add_compile_options(-fno-pie)
  add_link_options(-no-pie)
endif()

find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(generator)
add_subdirectory(runtime)
add_subdirectory(targets)
if(CODEGEN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
