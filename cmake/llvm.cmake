# Finds LLVM and a SPIR-V translator of the same major version, and makes lt_llvm of them, which
# only the plug-ins link. Sets LT_LLVM_MAJOR, such as 19, and LT_LLVM_RELEASE, such as 19.1.7.
#
# A system often has several LLVMs and the headers of one translator, so the translator leads.
set(LT_LLVM_VERSION "" CACHE STRING "The major version of LLVM to use; if empty, any")
set(oldest_llvm 15)

# Sets `variable` to the major version in the name of a library's file, or to nothing.
function(lt_library_major variable library)
  file(REAL_PATH "${library}" file)
  string(REGEX MATCH "/libLLVM(SPIRVLib)?(-|\\.so\\.)([0-9]+)[^/]*$" ignored "${file}")
  set(${variable} "${CMAKE_MATCH_3}" PARENT_SCOPE)
endfunction()

# Sets `variable` to the release of the LLVM whose headers are in `folder`, or to nothing.
function(lt_headers_release variable folder)
  set(line "")
  if(EXISTS ${folder}/llvm/Config/llvm-config.h)
    file(STRINGS ${folder}/llvm/Config/llvm-config.h line REGEX "define LLVM_VERSION_STRING")
  endif()
  string(REGEX MATCH "[0-9]+\\.[^\"]*" release "${line}")
  set(${variable} "${release}" PARENT_SCOPE)
endfunction()

# The validators of the searches. They look for the version in `major`.
function(lt_are_llvm_headers result folder)
  lt_headers_release(release ${folder})
  if(NOT release MATCHES "^${major}\\.")
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

function(lt_is_llvm_library result library)
  lt_library_major(found ${library})
  if(NOT found STREQUAL major)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Where Debian, Fedora and Gentoo put an LLVM that is not the default, under any prefix.
macro(lt_find_llvm headers library)
  set(roots lib/llvm-${major} lib64/llvm${major} lib/llvm${major} lib/llvm/${major})
  list(TRANSFORM roots APPEND /include OUTPUT_VARIABLE suffixes)
  find_path(${headers} llvm-c/Core.h PATH_SUFFIXES ${suffixes} VALIDATOR lt_are_llvm_headers ${ARGN})
  if(${headers})
    find_library(${library} NAMES LLVM-${major} LLVM NAMES_PER_DIR VALIDATOR lt_is_llvm_library
                 PATHS ${${headers}}/../lib64 ${${headers}}/../lib ${ARGN})
  endif()
endmacro()

function(lt_is_usable_translator result library)
  lt_library_major(major ${library})
  if(major GREATER_EQUAL oldest_llvm AND (NOT wanted OR major EQUAL wanted))
    set(its_headers ${LT_LLVM_INCLUDE})
    set(its_library ${LT_LLVM_LIBRARY})
    foreach(name its_headers its_library)
      if(NOT ${name})
        set(${name} NOTFOUND)
      endif()
    endforeach()
    lt_find_llvm(its_headers its_library NO_CACHE)
  endif()
  if(NOT its_headers OR NOT its_library)
    set(${result} FALSE PARENT_SCOPE)
    set_property(GLOBAL APPEND PROPERTY lt_unused_translators ${library})
  endif()
endfunction()

function(lt_fail_for_llvm problem)
  message(FATAL_ERROR "${problem}\n"
          "lazytensor needs LLVM ${oldest_llvm} or later and SPIRV-LLVM-Translator of the same major "
          "version, both with headers. `tools/dev demo` installs them. CMAKE_PREFIX_PATH says where "
          "to look, and LT_LLVM_VERSION which to take. After changing either, use `cmake --fresh`.")
endfunction()

function(lt_find_llvm_and_translator)
  set(wanted ${LT_LLVM_VERSION})
  if(NOT wanted AND LT_LLVM_INCLUDE)
    lt_headers_release(release ${LT_LLVM_INCLUDE})
    string(REGEX MATCH "^[0-9]+" wanted "${release}")
  endif()

  # Only the name with no version is sure to belong to the headers, whose classes change often.
  find_library(LT_TRANSLATOR_LIBRARY LLVMSPIRVLib VALIDATOR lt_is_usable_translator)
  if(NOT LT_TRANSLATOR_LIBRARY)
    get_property(unused GLOBAL PROPERTY lt_unused_translators)
    set(files "")
    foreach(library ${unused})
      file(REAL_PATH ${library} file)
      list(APPEND files "\n  passed over: ${file}")
    endforeach()
    list(REMOVE_DUPLICATES files)
    list(JOIN files "" files)
    string(STRIP "LLVM ${wanted}" name)
    lt_fail_for_llvm("There is no matching pair of ${name} and its SPIR-V translator.${files}")
  endif()
  cmake_path(GET LT_TRANSLATOR_LIBRARY PARENT_PATH folder)
  find_path(LT_TRANSLATOR_INCLUDE LLVMSPIRVLib/LLVMSPIRVLib.h NO_DEFAULT_PATH
            PATHS ${folder}/../include ${folder}/../../include)
  if(NOT LT_TRANSLATOR_INCLUDE)
    lt_fail_for_llvm("There are no headers beside ${LT_TRANSLATOR_LIBRARY}.")
  endif()

  lt_library_major(major "${LT_TRANSLATOR_LIBRARY}")
  if(NOT major)
    set(major ${wanted})
  endif()
  lt_find_llvm(LT_LLVM_INCLUDE LT_LLVM_LIBRARY)
  if(NOT LT_LLVM_INCLUDE OR NOT LT_LLVM_LIBRARY)
    lt_fail_for_llvm("There is no LLVM ${major} for ${LT_TRANSLATOR_LIBRARY}.")
  endif()

  # What was given, or is in the cache, has passed no validator. An archive's name has no version.
  lt_headers_release(release ${LT_LLVM_INCLUDE})
  lt_library_major(library_major "${LT_LLVM_LIBRARY}")
  foreach(other ${major} ${library_major} ${LT_LLVM_VERSION})
    if(NOT release MATCHES "^${other}\\." OR other LESS oldest_llvm)
      lt_fail_for_llvm("These are not of one usable version:
  LT_LLVM_VERSION=${LT_LLVM_VERSION}
  LT_LLVM_INCLUDE=${LT_LLVM_INCLUDE} (${release})
  LT_LLVM_LIBRARY=${LT_LLVM_LIBRARY}
  LT_TRANSLATOR_LIBRARY=${LT_TRANSLATOR_LIBRARY} (${major})")
    endif()
  endforeach()
  set(LT_LLVM_MAJOR ${major} PARENT_SCOPE)
  set(LT_LLVM_RELEASE ${release} PARENT_SCOPE)
endfunction()

lt_find_llvm_and_translator()
message(STATUS "LLVM ${LT_LLVM_RELEASE}, with ${LT_TRANSLATOR_LIBRARY}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             ${LT_LLVM_INCLUDE}/llvm/Config/llvm-config.h)

add_library(lt_llvm INTERFACE)
target_include_directories(lt_llvm SYSTEM INTERFACE ${LT_LLVM_INCLUDE} ${LT_TRANSLATOR_INCLUDE})
target_link_libraries(lt_llvm INTERFACE ${LT_TRANSLATOR_LIBRARY} ${LT_LLVM_LIBRARY})
