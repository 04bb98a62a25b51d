#pragma once

#include <filesystem>

#include "base/json.hpp"

namespace ctrecon {

/// Replaces the job's record in a volume file or a scan file of HDF5. The caller must hold the file's lock.
void replace_hdf5_record(const std::filesystem::path& path, const Json& record);

}  // namespace ctrecon
