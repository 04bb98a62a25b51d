#include "files/hdf5/failures.hpp"

#include <fmt/core.h>

#include <cerrno>

#include "base/printable.hpp"
#include "ctrecon/errors.hpp"
#include "files/hdf5/library.hpp"
#include "options/messages.hpp"

namespace ctrecon::hdf5 {
namespace {

bool mentions(const std::string& reason, std::string_view words) { return reason.find(words) != std::string::npos; }

/// Each structure in an HDF5 file starts with a version number, and the library says so if it does not know one.
std::string cannot_read(const std::string& label, const std::string& reason) {
  if (!mentions(reason, "version") || mentions(reason, "conversion"))
    return fmt::format("cannot read {} ({}); the file may be damaged, so copy it again", label, reason);
  return fmt::format(
      "{} is in a newer format than this ctrecon's HDF5 {}.{}.{} reads ({}); build ctrecon with a newer HDF5, or "
      "save the file in an older format, as h5py does with libver=('earliest', 'v110')",
      label, H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE, reason);
}

std::string cannot_open(const std::string& file, const std::string& reason) {
  if (mentions(reason, "signature not found")) {
    return format_message(
        "{} is not an HDF5 file; a scan may also be TIFF or PNG images, MetaImage, NRRD, .npy, an .xtekct, .log, "
        ".pca "
        "or .txrm file, or bare samples with `raw`",
        file);
  }
  if (mentions(reason, "truncated"))
    return fmt::format("{} is truncated; copy it again, or wait until it is whole", file);
  // A SWMR writer holds no lock, so one that has died cannot be told from one that is still adding frames.
  // Without -i, h5clear cuts the file to the size that it had when the writer opened it.
  if (mentions(reason, "already open for write")) {
    return fmt::format(
        "{} is marked as open for writing; wait for its writer to finish or, if that has died, run: h5clear -s "
        "-i 0 {}",
        file, shell_quoted(file));
  }
  if (!mentions(reason, "lock file")) return cannot_read(file, reason);
  if (mentions(reason, fmt::format("errno = {},", EWOULDBLOCK)))
    return fmt::format("{} is open for writing in another program; close it there first", file);
  return fmt::format("{} is on a file system without locks ({}); set HDF5_USE_FILE_LOCKING=FALSE", file, reason);
}

}  // namespace

void throw_cannot_open(const std::string& file) { throw InputError(cannot_open(file, last_error())); }

void throw_unreadable(const std::string& label) { throw InputError(cannot_read(label, last_error())); }

}  // namespace ctrecon::hdf5
