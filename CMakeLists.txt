cmake_minimum_required(VERSION 3.22)

file(STRINGS include/pixfuse/version.hpp version REGEX " version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/pixfuse/version.hpp)
project(pixfuse VERSION ${version} LANGUAGES CXX
        DESCRIPTION "Fused image primitives for NVIDIA GPUs and CPUs")

option(PIXFUSE_IO "Build pixfuse::io and the command line (needs libvips)" ON)
option(PIXFUSE_TESTS "Build the tests" OFF)
option(PIXFUSE_BENCH "Build the benchmark" OFF)
option(PIXFUSE_EXAMPLES "Build the examples" OFF)
option(PIXFUSE_PYTHON "Build the Python extension" OFF)
option(PIXFUSE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Contraction would make the CPU's float results differ from the GPU's.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-ffp-contract=off;-fno-semantic-interposition>")

if(PIXFUSE_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=address,undefined;-fno-sanitize-recover=all;-fno-omit-frame-pointer>")
  add_link_options("$<HOST_LINK:-fsanitize=address$<COMMA>undefined>")
endif()

find_program(PIXFUSE_CCACHE ccache)
if(PROJECT_IS_TOP_LEVEL AND PIXFUSE_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${PIXFUSE_CCACHE})
endif()

if(PIXFUSE_TESTS)
  enable_testing()
endif()

include(GNUInstallDirs)
if(PIXFUSE_BENCH OR PIXFUSE_TESTS)
  include(cmake/opencv.cmake)
endif()
add_subdirectory(src)
if(PIXFUSE_IO)
  add_subdirectory(src/io)
  add_subdirectory(cli)
endif()
if(PIXFUSE_PYTHON)
  add_subdirectory(python)
endif()
if(PIXFUSE_EXAMPLES)
  add_subdirectory(examples)
endif()
if(PIXFUSE_BENCH)
  add_subdirectory(bench)
endif()
if(PIXFUSE_TESTS)
  add_subdirectory(tests)
endif()

# A wheel holds the extension alone.
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()
