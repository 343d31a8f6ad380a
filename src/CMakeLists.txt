find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS base/*.cpp ir/*.cpp graph/*.cpp ops/*.cpp plan/*.cpp runtime/*.cpp)
add_library(pixfuse ${sources})
add_library(pixfuse::pixfuse ALIAS pixfuse)
target_compile_features(pixfuse PUBLIC cxx_std_20)
target_include_directories(pixfuse
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(pixfuse PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

include(cpu/sources.cmake)
include(cuda/sources.cmake)
include(dataset/sources.cmake)
