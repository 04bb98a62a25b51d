# A user's project. It fetches ctrecon if CTRECON_URL and CTRECON_TAG are set, and otherwise finds an installed one.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(CTRECON_URL)
  include(FetchContent)
  FetchContent_Declare(ctrecon GIT_REPOSITORY ${CTRECON_URL} GIT_TAG ${CTRECON_TAG})
  FetchContent_MakeAvailable(ctrecon)
else()
  find_package(ctrecon 0.1 REQUIRED)
endif()
add_executable(reconstruct reconstruct.cpp)
target_link_libraries(reconstruct PRIVATE ctrecon::ctrecon)
