# Sets `result` to the architectures of this machine's GPUs, such as 86 and 90. It is empty without a working driver.
function(ctrecon_local_gpus result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE listing ERROR_QUIET)
  string(REPLACE "\n" ";" gpus "${listing}")
  list(FILTER gpus INCLUDE REGEX "^[0-9]+\\.[0-9]$")
  list(TRANSFORM gpus REPLACE "\\." "")
  set(${result} ${gpus} PARENT_SCOPE)
endfunction()

# Sets `result` to the architectures to compile for. Further arguments are the architectures of particular GPUs. Each
# gets machine code, or PTX if it is one that nvcc does not know yet.
#
# Without such GPUs, there is machine code for the oldest architecture and for every major one that nvcc knows, and PTX
# for newer cards. sm_86 and sm_89 are added, because they can run code for sm_80, but do float32 arithmetic at its
# full rate only in their own.
function(ctrecon_choose_architectures result)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[0-9]+" known "${known}")
  list(REMOVE_DUPLICATES known)
  list(SORT known COMPARE NATURAL)
  list(GET known 0 oldest)

  set(chosen "")
  foreach(gpu IN LISTS ARGN)
    if(gpu IN_LIST known)
      list(APPEND chosen ${gpu}-real)
    elseif(gpu LESS oldest)
      message(WARNING "This nvcc cannot compile for the GPU with sm_${gpu}, which needs an older CUDA Toolkit")
    else()
      foreach(architecture IN LISTS known)
        if(architecture LESS gpu)
          set(nearest ${architecture})
        endif()
      endforeach()
      list(APPEND chosen ${nearest}-virtual)
    endif()
  endforeach()
  list(REMOVE_DUPLICATES chosen)
  list(SORT chosen COMPARE NATURAL)

  if(NOT chosen)
    list(FILTER known INCLUDE REGEX "^(${oldest}|86|89|[0-9]+0)$")
    list(POP_BACK known newest)
    list(TRANSFORM known APPEND -real)
    set(chosen ${known} ${newest})
  endif()
  set(${result} ${chosen} PARENT_SCOPE)
endfunction()

# Sets `result` to a line that says which GPUs this build can use, for `ctrecon --version`.
function(ctrecon_describe_architectures result)
  if(NOT CTRECON_CUDA)
    set(${result} "built without CUDA" PARENT_SCOPE)
    return()
  endif()

  set(flag "")
  if(CMAKE_CUDA_ARCHITECTURES MATCHES "^(all|all-major|native)$")
    set(flag -arch=${CMAKE_CUDA_ARCHITECTURES})
  endif()
  set(entries ${CMAKE_CUDA_ARCHITECTURES})
  if(flag OR NOT entries)
    # Only nvcc knows which architectures all, all-major and native stand for, and which are its default.
    separate_arguments(user_flags UNIX_COMMAND "${CMAKE_CUDA_FLAGS}")
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} ${user_flags} ${flag} --dryrun -c kernel.cu ERROR_VARIABLE steps)
    string(REGEX MATCHALL "kind=(elf|ptx),sm=[0-9a-z]+" entries "${steps}")
    list(TRANSFORM entries REPLACE "kind=elf,sm=(.+)" "\\1-real")
    list(TRANSFORM entries REPLACE "kind=ptx,sm=(.+)" "\\1-virtual")
  endif()

  # In CMake's notation, 90-real is machine code, 90-virtual is PTX, and 90 is both.
  set(machine_code "")
  set(ptx "")
  foreach(entry IN LISTS entries)
    string(REGEX REPLACE "-.*" "" number ${entry})
    if(NOT entry MATCHES "-virtual$")
      string(APPEND machine_code " sm_${number}")
    endif()
    if(NOT entry MATCHES "-real$")
      string(APPEND ptx " sm_${number}")
    endif()
  endforeach()

  set(line "CUDA ${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR}")
  if(machine_code)
    string(APPEND line ", machine code for${machine_code}")
  endif()
  if(ptx)
    string(APPEND line ", PTX for${ptx}")
  endif()
  set(${result} ${line} PARENT_SCOPE)
endfunction()
