target_sources(ctrecon PRIVATE
  base/array.cpp
  base/box.cpp
  base/units.cpp
  geometry/fan.cpp
  geometry/geometry.cpp
  geometry/grid.cpp)

add_subdirectory(io)
add_subdirectory(phantom)
