#pragma once

#include <filesystem>

#include "ctrecon/array.hpp"
#include "ctrecon/grid.hpp"
#include "ctrecon/output.hpp"
#include "ctrecon/run.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

struct Volume {
  Grid grid;
  Array values;
};

/// Reads a whole HDF5 volume file. Throws InputError.
Volume read_volume(const std::filesystem::path& path);

/// Writes values in 1/mm, from the host or a GPU, in the format that the output's name asks for.
void write_volume(const Grid& grid, ConstArrayView values, const Output& output,
                  const NoticeCallback& on_notice = {});

}  // namespace ctrecon
#pragma GCC visibility pop
