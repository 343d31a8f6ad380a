file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(pixfuse_compat_tests ${sources})
target_link_libraries(pixfuse_compat_tests PRIVATE pixfuse::pixfuse opencv::core opencv::imgproc GTest::gtest_main)
target_compile_options(pixfuse_compat_tests PRIVATE -O0)

add_test(NAME compat COMMAND pixfuse_compat_tests --gtest_brief=1 --gtest_filter=-*/cuda*)
add_test(NAME compat.gpu COMMAND pixfuse_compat_tests --gtest_brief=1 --gtest_filter=*/cuda*)
set_tests_properties(compat.gpu PROPERTIES SKIP_REGULAR_EXPRESSION "needs a GPU: ")
