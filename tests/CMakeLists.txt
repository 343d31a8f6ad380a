find_package(GTest REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)

file(GLOB_RECURSE support CONFIGURE_DEPENDS support/*.cpp)
file(GLOB suites CONFIGURE_DEPENDS engine/*.cpp plan/*.cpp cpu/*.cpp cuda/*.cpp)
add_executable(pixfuse_tests ${support} ${suites})
target_include_directories(pixfuse_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(pixfuse_tests PRIVATE pixfuse::pixfuse GTest::gtest_main GTest::gmock fmt::fmt hwy::hwy ${CMAKE_DL_LIBS})
# Higher levels take longer to compile the tests than they save in running them.
target_compile_options(pixfuse_tests PRIVATE -O1)

# Only the headers: like the library, the tests must start on a machine with no driver.
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  target_include_directories(pixfuse_tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()

if(CMAKE_CROSSCOMPILING_EMULATOR)
  # QEMU neither restarts the program nor caps its memory. The rest are long, or the same NEON code again.
  set(left_out ":Exit.*:Threads.StartTogether*:HostMemory.*:Soak.*:LargePlans.*:*without_aes*")
  message(STATUS "Under the emulator, these tests are left out${left_out}")
endif()

foreach(shard RANGE 3)
  add_test(NAME engine.${shard} COMMAND pixfuse_tests --gtest_brief=1 --gtest_filter=-*/cuda*${left_out})
  add_test(NAME engine.gpu.${shard} COMMAND pixfuse_tests --gtest_brief=1 --gtest_filter=*/cuda*)
  set_tests_properties(engine.${shard} engine.gpu.${shard}
                       PROPERTIES ENVIRONMENT "GTEST_TOTAL_SHARDS=4;GTEST_SHARD_INDEX=${shard}")
  set_tests_properties(engine.gpu.${shard} PROPERTIES SKIP_REGULAR_EXPRESSION "needs a GPU: ")
endforeach()

set(PIXFUSE_OLDEST_NVRTC_DIR "" CACHE PATH "A folder with NVRTC 12.0, for the tests to compile kernels with that too")
foreach(architecture 70 90)
  add_test(NAME oldest_nvrtc.sm_${architecture}
           COMMAND pixfuse_tests --gtest_brief=1 --gtest_filter=Kernels.*/sm_${architecture})
  set_tests_properties(oldest_nvrtc.sm_${architecture} PROPERTIES ENVIRONMENT PIXFUSE_NVRTC_DIR=${PIXFUSE_OLDEST_NVRTC_DIR}
                       DISABLED $<NOT:$<BOOL:${PIXFUSE_OLDEST_NVRTC_DIR}>>)
endforeach()

add_subdirectory(compat)
add_subdirectory(driver)
if(PIXFUSE_IO)
  add_subdirectory(io)
  add_subdirectory(fuzz)
  add_subdirectory(docs)
endif()
