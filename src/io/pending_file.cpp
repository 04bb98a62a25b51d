#include "io/pending_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/stopwatch.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

void check_not_input(const fs::path& output, const std::vector<fs::path>& inputs) {
  for (const fs::path& input : inputs) {
    if (same_file(output, input) || same_file(partial_path(output), input)) {
      throw InputError(fmt::format("writing {} would destroy the input {}; choose another name for the output",
                                   output.string(), input.string()));
    }
  }
}

void check_replaceable(const Output& output) {
  const std::string name = output.path.string();
  if (name.empty()) throw InputError("the output has no name; give one with -o");
  std::error_code ignored;
  const fs::file_status target = fs::status(output.path, ignored);
  if (fs::is_directory(target) || !output.path.has_filename()) {
    throw InputError(fmt::format("the output {} is a directory; name a file in it", name));
  }
  if (fs::exists(target) && !fs::is_regular_file(target)) {
    throw InputError(fmt::format("the output {} is a device, a pipe or a socket; name an ordinary file", name));
  }
  if (!output.overwrite && fs::exists(fs::symlink_status(output.path, ignored))) {
    throw InputError(fmt::format("{} exists; choose another name, or replace it with --overwrite", name));
  }
}

[[noreturn]] void throw_cannot_create(const fs::path& output, int code) {
  std::error_code unknown;
  if (code == ENOENT && !fs::is_directory(folder_of(output), unknown)) {
    throw InputError(fmt::format("cannot write {}: the directory {} does not exist; create it first",
                                 output.string(), folder_of(output).string()));
  }
  throw InputError(fmt::format("cannot write {}: creating {} failed: {}; choose another place for the output",
                               output.string(), partial_path(output).string(), system_message(code)));
}

/// False if someone else holds the lock. A file system without locks leaves the file unguarded.
bool try_lock(const PosixFile& file) {
  struct flock whole_file {};
  whole_file.l_type = F_WRLCK;
  return ::fcntl(file.descriptor(), F_OFD_SETLK, &whole_file) == 0 || (errno != EAGAIN && errno != EACCES);
}

PosixFile create_locked(const Output& output, const std::vector<fs::path>& inputs) {
  check_not_input(output.path, inputs);
  const fs::path partial = partial_path(output.path);
  constexpr int kAttempts = 16;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    check_replaceable(output);
    const int descriptor = ::open(partial.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor < 0) throw_cannot_create(output.path, errno);
    PosixFile file(descriptor, partial);
    if (!try_lock(file)) break;

    // Between open and lock, the previous holder may have renamed or removed the file.
    struct stat held {};
    struct stat named {};
    if (::fstat(descriptor, &held) != 0) throw_cannot_create(output.path, errno);
    if (::lstat(partial.c_str(), &named) != 0 || named.st_ino != held.st_ino) continue;
    if (!S_ISREG(held.st_mode)) throw_cannot_create(output.path, EEXIST);
    if (held.st_size == 0 && held.st_nlink <= 1) return file;
    // A leftover is unlinked and not emptied, as it may have a second name.
    if (::unlink(partial.c_str()) != 0) throw_cannot_create(output.path, errno);
  }
  throw InputError(fmt::format("another process is writing {}; wait for it, or choose another name for the output",
                               output.path.string()));
}

/// Returns 0 or an errno value.
int rename_file(const fs::path& from, const fs::path& to, bool replace) {
  if (!replace) {
    if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return 0;
    // NFS and others lack that flag. A hard link never replaces either.
    if (errno != EEXIST && ::link(from.c_str(), to.c_str()) == 0) {
      ::unlink(from.c_str());
      return 0;
    }
    if (struct stat status{}; ::lstat(to.c_str(), &status) == 0) return EEXIST;
  }
  return ::rename(from.c_str(), to.c_str()) == 0 ? 0 : errno;
}

/// Makes a new name durable, where the folder can be opened and synced.
void sync_folder(const fs::path& path) {
  const PosixFile folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), path);
  if (folder.descriptor() >= 0) ::fsync(folder.descriptor());
}

[[noreturn]] void throw_no_space(const fs::path& output, Index bytes, const std::string& reason) {
  throw InputError(fmt::format("{} needs {} of disk space, but {}; free some, write elsewhere or make it smaller",
                               output.string(), format_bytes(bytes), reason));
}

}  // namespace

fs::path partial_path(const fs::path& output) { return output.string() + ".partial"; }

bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored) ||
         (a.filename() == b.filename() && fs::equivalent(folder_of(a), folder_of(b), ignored));
}

PendingFile::PendingFile(Output output, const std::vector<fs::path>& inputs)
    : output_(std::move(output)), partial_(partial_path(output_.path)), file_(create_locked(output_, inputs)) {}

PendingFile::~PendingFile() {
  if (!keep_) ::unlink(partial_.c_str());
}

void PendingFile::check_space(Index bytes) const {
  const auto needed = static_cast<std::uint64_t>(bytes);
  // Some network and user-space file systems report no blocks at all.
  if (struct statfs disk{}; ::fstatfs(file_.descriptor(), &disk) == 0 && disk.f_blocks > 0) {
    const std::uint64_t available = disk.f_bavail * (disk.f_frsize > 0 ? disk.f_frsize : disk.f_bsize);
    if (available < needed) {
      throw_no_space(output_.path, bytes, fmt::format("{} is free", format_bytes(static_cast<Index>(available))));
    }
  }
  // Passing this limit would raise SIGXFSZ.
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < needed) {
    throw_no_space(output_.path, bytes,
                   fmt::format("ulimit -f allows {}", format_bytes(static_cast<Index>(limit.rlim_cur))));
  }
  if (::ftruncate(file_.descriptor(), bytes) != 0 || ::ftruncate(file_.descriptor(), 0) != 0) {
    throw_no_space(output_.path, bytes, fmt::format("the file system refuses it ({})", system_message(errno)));
  }
}

void PendingFile::claim_space() const {
  // On tmpfs it would touch every page, which takes as long as writing them.
  if (struct statfs disk{}; ::fstatfs(file_.descriptor(), &disk) == 0 && disk.f_type == TMPFS_MAGIC) return;
  const Index bytes = file_.size();
  if (::fallocate(file_.descriptor(), 0, 0, bytes) == 0) return;
  // After any other failure, check_space has to do.
  if (const int code = errno; code == ENOSPC || code == EDQUOT || code == EFBIG) {
    throw_no_space(output_.path, bytes, fmt::format("the file system refuses it ({})", system_message(code)));
  }
}

double PendingFile::commit() {
  const Stopwatch stopwatch;
  if (output_.sync && ::fsync(file_.descriptor()) != 0) {
    if (const int code = errno; code != EINVAL) {
      throw Error(fmt::format("{} did not reach the disk: {}", output_.path.string(), system_message(code)));
    }
  }
  // A network file system reports a failed write only when a descriptor is closed. The lock stays with the first.
  if (const int copy = ::dup(file_.descriptor()); copy >= 0 && ::close(copy) != 0) {
    const int code = errno;
    throw Error(fmt::format("{} could not be written whole: {}", output_.path.string(), system_message(code)));
  }
  keep_ = true;
  if (const int code = rename_file(partial_, output_.path, output_.overwrite); code != 0) {
    throw Error(fmt::format("cannot name the result {}: {}; it is complete, so rename {} yourself",
                            output_.path.string(), system_message(code), partial_.string()));
  }
  if (!output_.sync) return 0;
  sync_folder(folder_of(output_.path));
  return stopwatch.seconds();
}

}  // namespace ctrecon
