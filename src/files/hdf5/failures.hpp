#pragma once

#include <string>

namespace ctrecon::hdf5 {

// Each function here throws an InputError that names the cause of the last failed HDF5 call, and its remedy.

[[noreturn]] void throw_cannot_open(const std::string& file);
/// `label` names an object in an open file.
[[noreturn]] void throw_unreadable(const std::string& label);

}  // namespace ctrecon::hdf5
