include(${PROJECT_SOURCE_DIR}/cmake/CodegenTarget.cmake)

add_library(cg_targets STATIC builtin_targets.cpp)
foreach(name arm bpf amdgpu)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  codegen_add_target(${name} ${name}/${name}.cgd ${sources})
  target_link_libraries(cg_targets PUBLIC cg_target_${name})
endforeach()
target_link_libraries(cg_target_amdgpu PRIVATE nlohmann_json::nlohmann_json)
