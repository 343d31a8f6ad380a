set(PIXFUSE_NPP_ROOT "" CACHE PATH "A folder with NPP's include/ and lib/, if the CUDA toolkit has none")

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(TBB REQUIRED)

include_directories(native)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS native/*.cpp)
list(FILTER sources EXCLUDE REGEX "/compat\\.cpp$")
add_executable(pixfuse_bench ${sources})
target_link_libraries(pixfuse_bench PRIVATE pixfuse::pixfuse CLI11::CLI11 fmt::fmt TBB::tbb)

add_executable(pixfuse_bench_compat native/compat.cpp native/timing/method.cpp)
target_link_libraries(pixfuse_bench_compat PRIVATE pixfuse::pixfuse opencv::core fmt::fmt)

if(PIXFUSE_IO)
  add_executable(pixfuse_decode_only decode_only.cpp)
  target_link_libraries(pixfuse_decode_only PRIVATE pixfuse::io)
endif()

include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  message(STATUS "No CUDA toolkit: the benchmark leaves out the GPU's floor and NPP")
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real)
endif()
enable_language(CUDA)
add_library(pixfuse_bench_kernels STATIC native/baselines/floor_kernels.cu)
set_target_properties(pixfuse_bench_kernels PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Static)
target_link_libraries(pixfuse_bench PRIVATE pixfuse_bench_kernels)
target_compile_definitions(pixfuse_bench PRIVATE PIXFUSE_BENCH_CUDA)

get_filename_component(toolkit "${CMAKE_CUDA_COMPILER}/../.." ABSOLUTE)
find_path(PIXFUSE_NPP_INCLUDE nppi_statistics_functions.h HINTS ${PIXFUSE_NPP_ROOT} ${toolkit} PATH_SUFFIXES include)
if(NOT PIXFUSE_NPP_INCLUDE)
  message(STATUS "No NPP: the benchmark leaves it out (PIXFUSE_NPP_ROOT says where it is)")
  return()
endif()

foreach(part c ial icc idei if im ist)
  # NVIDIA's PyPI package has only the versioned names.
  find_library(PIXFUSE_NPP_${part} NAMES npp${part} libnpp${part}.so.13 REQUIRED
               HINTS ${PIXFUSE_NPP_INCLUDE}/.. PATH_SUFFIXES lib64 lib)
  target_link_libraries(pixfuse_bench PRIVATE ${PIXFUSE_NPP_${part}})
endforeach()
target_include_directories(pixfuse_bench SYSTEM PRIVATE ${PIXFUSE_NPP_INCLUDE} ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_compile_definitions(pixfuse_bench PRIVATE PIXFUSE_BENCH_NPP)
set_target_properties(pixfuse_bench PROPERTIES BUILD_RPATH ${toolkit}/lib64)
