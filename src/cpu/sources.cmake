find_package(hwy REQUIRED)
find_package(TBB REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
target_sources(pixfuse PRIVATE ${sources})
target_link_libraries(pixfuse PRIVATE hwy::hwy TBB::tbb)
