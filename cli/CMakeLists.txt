find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(pixfuse_cli ${sources})
target_include_directories(pixfuse_cli PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(pixfuse_cli PRIVATE pixfuse::io CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
# No pixel is touched here, and CLI11 and nlohmann-json are slow to optimise, once for each file that includes them.
target_compile_options(pixfuse_cli PRIVATE -O1)
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set_target_properties(pixfuse_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()
set_target_properties(pixfuse_cli PROPERTIES OUTPUT_NAME pixfuse INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
