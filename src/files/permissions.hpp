#pragma once

// An output that replaces a file or a folder takes over its permissions, and so does all the work that leads to it.

#include <filesystem>

#include "files/posix_file.hpp"

namespace ctrecon {

/// Returns the mode with which to create a file that will get the permissions of `model`. It admits only the owner
/// if `model` exists, because a reader who opened the file before it got its permissions would keep their access.
int creation_mode(const std::filesystem::path& model);

enum class OwnerAccess {
  full,     ///< The owner can read and write whatever the model says, as unfinished work requires.
  as_model  ///< The owner's permissions are copied too.
};

/// Gives an open file or folder the group, the mode and the access control list of `model`, if `model` exists. If
/// the group cannot be set, the group's permissions are dropped. Failures are ignored, because some file systems
/// have no permissions.
void copy_permissions(const std::filesystem::path& model, const PosixFile& to, OwnerAccess owner);

}  // namespace ctrecon
