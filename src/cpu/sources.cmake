find_package(hwy REQUIRED)
find_package(TBB REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
target_sources(pixfuse PRIVATE ${sources})
target_link_libraries(pixfuse PRIVATE hwy::hwy TBB::tbb)

# GCC 12's vectoriser drops terms from the scalar target's widening sums, which have four accumulators.
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/simd/rows.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)
