find_package(nlohmann_json REQUIRED)

file(GLOB dataset_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
target_sources(pixfuse PRIVATE ${dataset_sources})
# It is only headers, so a program that links the installed library does not need it.
target_link_libraries(pixfuse PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/json.cpp PROPERTIES COMPILE_OPTIONS -O1)
