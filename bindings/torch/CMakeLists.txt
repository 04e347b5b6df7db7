# The PyTorch extension. It holds no Python, and is named after the PyTorch that it was built for.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
execute_process(
  COMMAND ${Python_EXECUTABLE} -c [[
import importlib.metadata, importlib.util
folder, = importlib.util.find_spec("torch").submodule_search_locations
print(folder, importlib.metadata.version("torch").partition("+")[0], sep=";", end="")]]
  OUTPUT_VARIABLE torch RESULT_VARIABLE is_missing ERROR_QUIET)
if(is_missing)
  message(FATAL_ERROR "LT_BUILD_TORCH needs PyTorch, and ${Python_EXECUTABLE} has none")
endif()
list(GET torch 0 torch_folder)
list(GET torch 1 torch_version)

file(GLOB device_sources CONFIGURE_DEPENDS device/*.cpp)
file(GLOB lowering_sources CONFIGURE_DEPENDS lowerings/*.cpp)
add_library(lazytensor_torch MODULE ${device_sources} ${lowering_sources})
target_include_directories(lazytensor_torch PRIVATE .)
target_include_directories(lazytensor_torch SYSTEM PRIVATE ${torch_folder}/include)
# PyTorch is always imported first, so its libraries need no run path.
target_link_directories(lazytensor_torch PRIVATE ${torch_folder}/lib)
target_link_libraries(lazytensor_torch PRIVATE lazytensor torch_cpu c10)
set_target_properties(lazytensor_torch PROPERTIES
  CXX_STANDARD 20 OUTPUT_NAME lazytensor_torch-${torch_version} INSTALL_RPATH $ORIGIN)
# PyTorch's headers are slow to optimise, and this code only passes arguments on.
# GCC 12 wrongly finds overflows in their reference counts.
target_compile_options(lazytensor_torch PRIVATE -O1 $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overflow>)
# Each folder is compiled as one file, here and in lazytensor/_pytorch/extension_build.py, since
# most of the time goes on those headers. So no two files of a folder may share a private name.
set_target_properties(lazytensor_torch PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${device_sources} PROPERTIES UNITY_GROUP device)
set_source_files_properties(${lowering_sources} PROPERTIES UNITY_GROUP lowerings)

include(GNUInstallDirs)
install(TARGETS lazytensor_torch LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT runtime)
