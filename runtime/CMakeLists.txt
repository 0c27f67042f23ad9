# One library per stage. A stage sees the core (support, ir, target) and no other stage.
file(GLOB core_sources CONFIGURE_DEPENDS support/*.cpp ir/*.cpp target/*.cpp)
add_library(cg_core STATIC ${core_sources})
target_include_directories(cg_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# Only fmt's headers: support/format.cpp stands in for its library.
target_include_directories(cg_core SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)

set(stages read optimize legalize select lanes allocate frame finish emit assemble simulate)
foreach(stage IN LISTS stages)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${stage}/*.cpp)
  add_library(cg_${stage} STATIC ${sources})
  target_link_libraries(cg_${stage} PUBLIC cg_core)
endforeach()
# The exceptions: the assembler builds the same objects as the emitter, and the disassembler prints as it does.
target_link_libraries(cg_simulate PUBLIC cg_emit)
target_link_libraries(cg_assemble PUBLIC cg_emit)

add_subdirectory(driver)
