# OpenCV's modules one by one, as opencv::core and opencv::imgproc. Debian ships OpenCVConfig.cmake only with all of them.
find_path(PIXFUSE_OPENCV_INCLUDE opencv2/core.hpp PATH_SUFFIXES opencv5 opencv4 REQUIRED)
foreach(module core imgproc)
  find_library(PIXFUSE_OPENCV_${module} opencv_${module} REQUIRED)
  add_library(opencv::${module} SHARED IMPORTED)
  set_target_properties(opencv::${module} PROPERTIES
    IMPORTED_LOCATION ${PIXFUSE_OPENCV_${module}} INTERFACE_INCLUDE_DIRECTORIES ${PIXFUSE_OPENCV_INCLUDE})
endforeach()
