# A program of its own, because a process loads the driver once, and these tests must load the stand-in.
add_library(pixfuse_stand_in_driver SHARED stand_in.cpp)
set_target_properties(pixfuse_stand_in_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_executable(pixfuse_driver_tests devices_test.cpp ../support/process.cpp)
target_include_directories(pixfuse_driver_tests PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(pixfuse_driver_tests PRIVATE pixfuse::pixfuse GTest::gtest_main GTest::gmock ${CMAKE_DL_LIBS})
target_compile_definitions(pixfuse_driver_tests PRIVATE STAND_IN_DRIVER="$<TARGET_FILE:pixfuse_stand_in_driver>"
                           OLDEST_NVRTC_DIR="${PIXFUSE_OLDEST_NVRTC_DIR}")
add_dependencies(pixfuse_driver_tests pixfuse_stand_in_driver)
add_test(NAME driver COMMAND pixfuse_driver_tests --gtest_brief=1)
