# codegen_add_target(NAME DESCRIPTION [SOURCES...]): the library cg_target_NAME, which defines cg::NAME::kTarget.
# The tables are written again whenever the description, a file that it includes or the generator changes.
function(codegen_add_target name description)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set(tables register_info.cpp instruction_info.cpp encoder.cpp meanings.cpp legalizer.cpp matcher.cpp
             vector_rules.cpp expansion.cpp)
  list(TRANSFORM tables PREPEND ${folder}/)
  cmake_path(ABSOLUTE_PATH description)
  add_custom_command(
    OUTPUT ${folder}/tables.h ${tables}
    COMMAND codegen-gen ${description} -o ${folder}
    DEPENDS codegen-gen ${description}
    DEPFILE ${folder}/tables.d
    COMMENT "Generating the tables for ${name}")
  # A rule need not use every variable of its pattern, and the integers of the language wrap.
  set_source_files_properties(${tables} PROPERTIES COMPILE_OPTIONS
    "-fwrapv;-Wno-unused;-Wno-unused-parameter;-Wno-switch;-Wno-type-limits;-Wno-int-in-bool-context")
  # An instruction is lifted once, however often it is simulated.
  set_property(SOURCE ${folder}/meanings.cpp APPEND PROPERTY COMPILE_OPTIONS -Og)
  add_library(cg_target_${name} STATIC ${tables} ${ARGN})
  target_link_libraries(cg_target_${name} PUBLIC cg_core cg_emit cg_simulate)
endfunction()
