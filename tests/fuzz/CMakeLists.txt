set(targets targets.cpp image_seeds.cpp)
include_directories(.. ${PROJECT_SOURCE_DIR}/src)

add_executable(pixfuse_mutation_tests mutation_test.cpp ${targets})
target_link_libraries(pixfuse_mutation_tests PRIVATE pixfuse::io GTest::gtest_main)
target_compile_options(pixfuse_mutation_tests PRIVATE -O0)
add_test(NAME mutations COMMAND pixfuse_mutation_tests --gtest_brief=1)
set_tests_properties(mutations PROPERTIES ENVIRONMENT VIPS_WARNING=0)

# The readers and the allocator of their pixels are compiled again, with coverage and sanitizers. The rest is linked.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set(src ${PROJECT_SOURCE_DIR}/src)
  file(GLOB_RECURSE readers ${src}/io/*.cpp ${src}/dataset/*.cpp ${src}/cuda/jit/disk_cache.cpp ${src}/runtime/queue.cpp)
  add_executable(pixfuse_fuzz EXCLUDE_FROM_ALL fuzzer.cpp ${targets} ${readers})
  target_link_libraries(pixfuse_fuzz PRIVATE pixfuse::io fmt::fmt)
  target_include_directories(pixfuse_fuzz PRIVATE $<TARGET_PROPERTY:pixfuse_io,INCLUDE_DIRECTORIES>
                                                  $<TARGET_PROPERTY:pixfuse,INCLUDE_DIRECTORIES>)
  target_compile_options(pixfuse_fuzz PRIVATE -O1 -g1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_compile_definitions(pixfuse_fuzz PRIVATE _GLIBCXX_ASSERTIONS)
  target_link_options(pixfuse_fuzz PRIVATE -fsanitize=fuzzer,address,undefined)
else()
  # So that lint sees it.
  add_library(pixfuse_fuzz_entry OBJECT EXCLUDE_FROM_ALL fuzzer.cpp)
endif()
