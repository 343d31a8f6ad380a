add_executable(pixfuse_io_tests limits_test.cpp read_test.cpp write_test.cpp ../support/process.cpp)
target_include_directories(pixfuse_io_tests PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(pixfuse_io_tests PRIVATE pixfuse::io GTest::gmock GTest::gtest_main)
target_compile_options(pixfuse_io_tests PRIVATE -O0)

add_test(NAME io COMMAND pixfuse_io_tests --gtest_brief=1)
set_tests_properties(io PROPERTIES ENVIRONMENT VIPS_WARNING=0)
