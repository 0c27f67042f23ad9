include(${PROJECT_SOURCE_DIR}/cmake/Antlr.cmake)
antlr_parser(description_parser ${PROJECT_SOURCE_DIR}/grammar/Description.g4)

file(GLOB sources CONFIGURE_DEPENDS syntax/*.cpp check/*.cpp write/*.cpp)
add_library(cg_generator STATIC ${sources})
# The generator shares the runtime's list of operations, its types and its rule arithmetic, all of them headers.
target_include_directories(cg_generator PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime)
target_link_libraries(cg_generator PUBLIC fmt::fmt PRIVATE description_parser nlohmann_json::nlohmann_json)

add_executable(codegen-gen main.cpp)
target_link_libraries(codegen-gen PRIVATE cg_generator CLI11::CLI11)
target_compile_definitions(codegen-gen PRIVATE CODEGEN_PRELUDE="${PROJECT_SOURCE_DIR}/prelude/prelude.cgd")

# The generator runs for a moment and the rest of the build waits for it, so it is built for build time.
foreach(target description_parser cg_generator codegen-gen)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
