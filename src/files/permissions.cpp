#include "files/permissions.hpp"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <vector>

namespace ctrecon {
namespace {

/// In a file with an access control list, the mode's group bits are the list's mask. Without the list, they would
/// give the whole group what only some users had.
void copy_access_list(const std::filesystem::path& model, const PosixFile& to) {
  constexpr const char* kAccessList = "system.posix_acl_access";
  std::vector<char> list(XATTR_SIZE_MAX);
  if (const ssize_t bytes = ::getxattr(model.c_str(), kAccessList, list.data(), list.size()); bytes > 0) {
    ::fsetxattr(to.descriptor(), kAccessList, list.data(), bytes, 0);
  } else {
    ::fremovexattr(to.descriptor(), kAccessList);
  }
}

}  // namespace

int creation_mode(const std::filesystem::path& model) { return ::access(model.c_str(), F_OK) == 0 ? 0600 : 0666; }

void copy_permissions(const std::filesystem::path& model, const PosixFile& to, OwnerAccess owner) {
  struct stat old {};
  struct stat own {};
  if (::stat(model.c_str(), &old) != 0 || ::fstat(to.descriptor(), &own) != 0) return;
  const bool is_folder = S_ISDIR(own.st_mode);
  // A file takes no set-ID bits, and no execute bits from a folder.
  mode_t mode = old.st_mode & (is_folder ? 07777 : S_ISDIR(old.st_mode) ? 0666 : 0777);
  if (owner == OwnerAccess::full) mode |= is_folder ? S_IRWXU : S_IRUSR | S_IWUSR;
  if (own.st_gid == old.st_gid || ::fchown(to.descriptor(), -1, old.st_gid) == 0) {
    copy_access_list(model, to);
  } else {
    mode &= ~(S_IRWXG | S_ISGID);
  }
  ::fchmod(to.descriptor(), mode);
}

}  // namespace ctrecon
