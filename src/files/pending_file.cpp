#include "files/pending_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/stopwatch.hpp"
#include "ctrecon/errors.hpp"
#include "files/permissions.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

void check_replaceable(const Output& output) {
  const std::string name = output.path.string();
  if (name.empty()) throw InputError("the output has no name; give it the name of a file");
  std::error_code ignored;
  const fs::file_status target = fs::status(output.path, ignored);
  if (fs::is_directory(target) || !output.path.has_filename()) {
    throw InputError(
        fmt::format("the output {} is a directory; name a file in it{}", name,
                    output.path.has_filename() ? ", or for a volume of TIFF slices end the name in /" : ""));
  }
  if (fs::exists(target) && !fs::is_regular_file(target)) {
    throw InputError(fmt::format("the output {} is a device, a pipe or a socket; name an ordinary file", name));
  }
  if (!output.overwrite && fs::exists(fs::symlink_status(output.path, ignored))) {
    throw InputError(format_message("{} exists; choose another name, or replace it with `overwrite`", name));
  }
}

PosixFile create_locked(const Output& output, const std::vector<fs::path>& inputs, Leftover leftover,
                        const fs::path& model, const fs::path& partial) {
  for (const fs::path& input : inputs) {
    if (same_file(output.path, input) || same_file(partial, input)) throw_would_destroy(output.path, input);
  }
  check_replaceable(output);
  std::optional<PosixFile> file = open_locked(partial, output.path, leftover, model);
  if (!file) throw_is_being_written(output.path);
  return *std::move(file);
}

/// Returns 0 on success, and an errno value otherwise.
int rename_file(const fs::path& from, const fs::path& to, bool replace) {
  if (!replace) {
    if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return 0;
    // NFS and some other file systems lack RENAME_NOREPLACE. Making a hard link also refuses to replace a file.
    if (errno != EEXIST && ::link(from.c_str(), to.c_str()) == 0) {
      ::unlink(from.c_str());
      return 0;
    }
    if (struct stat status{}; ::lstat(to.c_str(), &status) == 0) return EEXIST;
  }
  return ::rename(from.c_str(), to.c_str()) == 0 ? 0 : errno;
}

}  // namespace

PendingFile::PendingFile(Output output, const std::vector<fs::path>& inputs, Leftover leftover,
                         const fs::path& model, const fs::path& partial)
    : output_(std::move(output)),
      model_(model.empty() ? output_.path : model),
      partial_(partial.empty() ? partial_path(output_.path) : partial),
      file_(create_locked(output_, inputs, leftover, model_, partial_)) {}

PendingFile::~PendingFile() {
  if (!keep_ && has_its_name(file_)) ::unlink(partial_.c_str());
}

void PendingFile::check_space(Index bytes) const {
  check_free_space(file_, bytes, output_.path);
  check_file_size_limit(bytes, output_.path);
  if (::ftruncate(file_.descriptor(), bytes) != 0 || ::ftruncate(file_.descriptor(), 0) != 0)
    throw_refused_by_disk(output_.path, bytes, errno);
  check_has_its_name(file_);
}

void PendingFile::claim_space(Index bytes) const {
  ctrecon::claim_space(file_, bytes, output_.path);
  check_has_its_name(file_);
}

void PendingFile::clear() {
  if (keep_.exchange(false)) file_.resize(0);
}

void PendingFile::seal() {
  if (output_.sync) file_.sync();
  file_.check_written();
  // The model's permissions may have changed while the job ran.
  copy_permissions(model_, file_, model_ == output_.path ? OwnerAccess::as_model : OwnerAccess::full);
  check_has_its_name(file_);
  keep_ = true;
}

int PendingFile::take_name() const { return rename_file(partial_, output_.path, output_.overwrite); }

void PendingFile::unseal() const { copy_permissions(partial_, file_, OwnerAccess::full); }

double PendingFile::commit() {
  const Stopwatch stopwatch;
  seal();
  if (const int code = take_name(); code != 0) {
    unseal();
    throw_cannot_rename(output_.path, system_message(code), partial_);
  }
  if (!output_.sync) return 0;
  sync_folder(folder_of(output_.path));
  return stopwatch.seconds();
}

}  // namespace ctrecon
