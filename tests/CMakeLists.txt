find_package(GTest REQUIRED)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
include(GoogleTest)

# Tests need no speed, and optimising GoogleTest's macros would double the time that they take to build.
function(add_test_program name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${ARGN} GTest::gtest_main)
  gtest_discover_tests(${name} TEST_PREFIX ${folder}/ DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
endfunction()

add_test_program(unit_tests unit cg_command cg_targets cg_driver)
add_test_program(encoding_tests encoding cg_targets cg_driver)
add_test_program(generator_tests generator cg_generator nlohmann_json::nlohmann_json)
target_compile_definitions(generator_tests PRIVATE PROJECT_FOLDER="${PROJECT_SOURCE_DIR}"
                           GENERATOR="$<TARGET_FILE:codegen-gen>")
add_dependencies(generator_tests codegen-gen)

function(add_runner_test name runner)
  add_test(NAME ${name}
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/runners/${runner}.py --cc $<TARGET_FILE:cgrun> ${ARGN})
endfunction()

# One test for each file of a folder.
function(add_runner_tests folder runner)
  file(GLOB inputs CONFIGURE_DEPENDS ${folder}/*.ll ${folder}/*.c ${folder}/*.cpp ${folder}/*.cl ${folder}/*.s)
  foreach(input IN LISTS inputs)
    cmake_path(GET input FILENAME name)
    add_runner_test(${folder}/${name} ${runner} ${input})
  endforeach()
endfunction()

add_runner_tests(files file_tests)
add_runner_tests(programs programs)
add_runner_tests(assembly assembly)
add_runner_tests(kernels kernels)
add_runner_test(command command)
add_runner_test(operations operations)
add_runner_test(gpu_operations gpu_operations)
add_runner_test(gpu_instructions gpu_instructions)
add_runner_test(gpu_library gpu_library)
add_runner_test(simulator simulator)
add_runner_test(dwarf dwarf)
add_runner_test(firmware firmware)
add_runner_test(btf btf)
add_runner_test(guest guest)
add_runner_test(csmith csmith)
add_runner_test(suites suites)
# With `./dev test --full` these use every core, for a long time.
set_tests_properties(btf csmith suites PROPERTIES RUN_SERIAL ON TIMEOUT 14400)
