if(NOT TARGET pixfuse::io)
  message(FATAL_ERROR "The examples read and write files: turn PIXFUSE_IO on, or PIXFUSE_EXAMPLES off")
endif()
find_package(fmt REQUIRED)

add_executable(pixfuse_demo demo.cpp)
set_target_properties(pixfuse_demo PROPERTIES OUTPUT_NAME pixfuse-demo)
target_link_libraries(pixfuse_demo PRIVATE pixfuse::io fmt::fmt)

# The project in docs/guides/migration.md builds this one. The target only tells editors and clang-tidy how.
if(TARGET opencv::core)
  add_library(from_opencv OBJECT EXCLUDE_FROM_ALL from_opencv.cpp)
  target_link_libraries(from_opencv PRIVATE pixfuse::pixfuse opencv::core)
endif()

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
endif()
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
  add_executable(own_kernel own_kernel.cu)
  target_link_libraries(own_kernel PRIVATE pixfuse::io)
  # Flags, since CMake knows nvcc's C++20 only from 3.25.2.
  set_target_properties(own_kernel PROPERTIES CUDA_ARCHITECTURES OFF)
  target_compile_options(own_kernel PRIVATE -std=c++20 -arch=all-major)
else()
  message(STATUS "examples/own_kernel.cu is left out: it needs nvcc 12 or newer")
endif()
