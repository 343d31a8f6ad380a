file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
target_sources(pixfuse PRIVATE ${sources})

# The device code is compiled at run time, so its text goes into the library.
file(GLOB_RECURSE device_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     cuda/*.cuh cuda/*parameters.hpp ir/shared/*)
set(embedded "")
foreach(name IN LISTS device_files)
  file(READ ${CMAKE_CURRENT_SOURCE_DIR}/${name} text)
  string(APPEND embedded "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name})
endforeach()
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(CONFIGURE OUTPUT ${generated}/cuda/embedded_files.inc CONTENT "@embedded@" @ONLY)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/jit/jit.cpp PROPERTIES INCLUDE_DIRECTORIES ${generated})
