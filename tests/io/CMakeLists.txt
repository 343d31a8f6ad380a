add_executable(pixfuse_io_tests read_test.cpp write_test.cpp)
target_link_libraries(pixfuse_io_tests PRIVATE pixfuse::io GTest::gmock GTest::gtest_main)
target_compile_options(pixfuse_io_tests PRIVATE -O0)

add_test(NAME io COMMAND pixfuse_io_tests --gtest_brief=1)
set_tests_properties(io PROPERTIES ENVIRONMENT VIPS_WARNING=0)
