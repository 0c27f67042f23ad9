# antlr_parser(NAME GRAMMAR): a library with the lexer and parser that ANTLR writes for a grammar.

find_program(ANTLR_TOOL NAMES antlr4 antlr REQUIRED)
find_library(ANTLR_RUNTIME antlr4-runtime REQUIRED)
find_path(ANTLR_INCLUDE antlr4-runtime.h PATH_SUFFIXES antlr4-runtime REQUIRED)

# Generated code changed shape in 4.10. Before that any 4.7 to 4.9 pair fits; from then on the versions must agree.
execute_process(COMMAND ${ANTLR_TOOL} OUTPUT_VARIABLE banner)
string(REGEX MATCH "4\\.[0-9]+" tool_version "${banner}")
file(REAL_PATH ${ANTLR_RUNTIME} runtime_file)
string(REGEX MATCH "4\\.[0-9]+" runtime_version "${runtime_file}")
if(NOT tool_version OR NOT runtime_version)
  message(FATAL_ERROR "Cannot tell the versions of ${ANTLR_TOOL} and ${runtime_file}. Is Java installed?")
endif()
if(tool_version VERSION_LESS 4.7 OR (NOT tool_version VERSION_EQUAL runtime_version AND
   (tool_version VERSION_GREATER 4.9 OR runtime_version VERSION_GREATER 4.9)))
  message(FATAL_ERROR "ANTLR ${tool_version} (${ANTLR_TOOL}) does not fit its C++ runtime ${runtime_version} "
                      "(${runtime_file}). Set ANTLR_TOOL, or ANTLR_RUNTIME and ANTLR_INCLUDE, to a matching pair.")
endif()

function(antlr_parser name grammar)
  cmake_path(GET grammar STEM stem)
  cmake_path(GET grammar FILENAME file)
  cmake_path(GET grammar PARENT_PATH folder)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set(sources ${out}/${stem}Lexer.cpp ${out}/${stem}Parser.cpp)
  add_custom_command(
    OUTPUT ${sources} ${out}/${stem}Lexer.h ${out}/${stem}Parser.h
    COMMAND ${ANTLR_TOOL} -Dlanguage=Cpp -Werror -no-listener -no-visitor -o ${out} ${file}
    WORKING_DIRECTORY ${folder}
    DEPENDS ${grammar})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} SYSTEM PUBLIC ${out} ${ANTLR_INCLUDE})
  target_compile_options(${name} PRIVATE -w -fno-char8_t)
  target_link_libraries(${name} PUBLIC ${ANTLR_RUNTIME})
endfunction()
