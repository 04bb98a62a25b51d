# Most of a C++ file's time in the compiler and in clang-tidy goes to the templates of Eigen, nlohmann-json and the
# standard library. Files that are compiled as one (a unity build) parse and instantiate those templates only once.

# Code in which little time is spent gets the light optimization. The kernels always get that of the build type, and so
# does all other code unless the build is a quick one. A build for a debugger or a sanitizer keeps its own level.
if(CTRECON_QUICK)
  set(CTRECON_LIGHT_OPTIMIZATION -Og)
  set(CTRECON_USUAL_OPTIMIZATION -O1 -fstrict-aliasing -ftree-vectorize -funswitch-loops)
  # Warnings, and fmt's checks of format strings, take a sixth of the time to parse, and other builds do both.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-w;-DFMT_CONSTEVAL=>")
elseif(NOT CTRECON_SANITIZE)
  set(CTRECON_LIGHT_OPTIMIZATION $<$<NOT:$<CONFIG:Debug>>:-O1>)
endif()

# ctrecon_compile_together(TARGET GROUP [APART] [FILES prefix...] [EXCEPT file...] [OPTIONS flag...])
#
# Compiles C++ files of the target as one, with further options. It takes each file whose path within the project
# begins with one of the prefixes, unless an earlier call has taken it. Without FILES it takes all that are left. The
# files follow each other in the order of the prefixes. With APART, or if CTRECON_UNITY is off, they only get the
# options.
function(ctrecon_compile_together target group)
  cmake_parse_arguments(PARSE_ARGV 2 arg APART "" "FILES;EXCEPT;OPTIONS")
  get_target_property(home ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  get_property(taken TARGET ${target} PROPERTY CTRECON_GROUPED_FILES)
  list(TRANSFORM arg_FILES PREPEND ${PROJECT_SOURCE_DIR}/)
  list(TRANSFORM arg_EXCEPT PREPEND ${PROJECT_SOURCE_DIR}/)
  if(NOT arg_FILES)
    set(arg_FILES ${PROJECT_SOURCE_DIR}/)
  endif()

  set(files "")
  foreach(prefix IN LISTS arg_FILES)
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${home})
      string(FIND ${source} ${prefix} position)
      if(position EQUAL 0 AND NOT source IN_LIST taken AND NOT source IN_LIST arg_EXCEPT)
        list(APPEND files ${source})
        list(APPEND taken ${source})
      endif()
    endforeach()
  endforeach()
  set_property(TARGET ${target} PROPERTY CTRECON_GROUPED_FILES ${taken})
  if(NOT files)
    return()
  endif()

  if(CTRECON_UNITY AND NOT arg_APART)
    set_property(SOURCE ${files} TARGET_DIRECTORY ${target} PROPERTY HEADER_FILE_ONLY ON)
    list(TRANSFORM files REPLACE "(.+)" "#include \"\\1\"\n")
    string(JOIN "" includes ${files})
    set(files ${PROJECT_BINARY_DIR}/groups/${target}_${group}.cxx)
    file(CONFIGURE OUTPUT ${files} CONTENT "@includes@" @ONLY)
    target_sources(${target} PRIVATE ${files})
  endif()
  set_property(SOURCE ${files} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS ${arg_OPTIONS})
endfunction()
