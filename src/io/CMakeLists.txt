find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(pixfuse_codecs REQUIRED IMPORTED_TARGET vips>=8.14 libjpeg libtiff-4>=4.5 libdeflate expat)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(pixfuse_io ${sources})
add_library(pixfuse::io ALIAS pixfuse_io)
set_target_properties(pixfuse_io PROPERTIES EXPORT_NAME io)
target_include_directories(pixfuse_io PRIVATE .)
target_link_libraries(pixfuse_io PUBLIC pixfuse::pixfuse PRIVATE fmt::fmt PkgConfig::pixfuse_codecs
                                                       $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
