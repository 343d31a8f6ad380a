find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR "The Python package needs Python 3.10 or later and its headers: sudo apt install python3-dev")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind 3 CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "The Python package needs nanobind 3: ${Python_EXECUTABLE} -m pip install 'nanobind>=3.1,<4'")
endif()
find_package(fmt REQUIRED)

# The build tree holds an importable package: links to the sources, the extension and its stub.
set(package ${CMAKE_CURRENT_BINARY_DIR}/pixfuse)
file(MAKE_DIRECTORY ${package})
# A link to a module that has since been deleted would stay.
file(GLOB links ${package}/*.py)
file(REMOVE ${links} ${package}/py.typed)
file(GLOB modules CONFIGURE_DEPENDS pixfuse/*.py pixfuse/py.typed)
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
# Its own domain gives the functions a type of their own, which the package makes picklable.
nanobind_add_module(_core NB_DOMAIN pixfuse NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(_core PRIVATE src)
target_link_libraries(_core PRIVATE pixfuse::pixfuse fmt::fmt)
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

nanobind_add_stub(pixfuse_python MODULE pixfuse._core OUTPUT ${package}/_core.pyi
  PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR} DEPENDS _core)

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION pixfuse)
  install(FILES ${package}/_core.pyi DESTINATION pixfuse)
endif()
