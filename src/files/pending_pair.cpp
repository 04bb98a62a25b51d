#include "files/pending_pair.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/stopwatch.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

fs::path new_header_path(const fs::path& header) { return work_path(header, "header"); }
fs::path old_header_path(const fs::path& header) { return work_path(header, "old-header"); }

bool name_is_taken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

/// Returns true if the file `data` is the one that the waiting header describes. The commit gives both files one
/// time of modification, which tells them from any file that a user has put there.
bool data_await_header(const fs::path& header, const fs::path& data) {
  std::error_code of_header;
  std::error_code of_data;
  return fs::last_write_time(new_header_path(header), of_header) == fs::last_write_time(data, of_data) &&
         fs::file_size(new_header_path(header), of_header) > 0 && !of_header && !of_data &&
         !name_is_taken(partial_path(header));
}

}  // namespace

PendingHeader::PendingHeader(const Output& output, fs::path data, const std::vector<fs::path>& inputs)
    : header_output_(output),
      data_path_(std::move(data)),
      header_file_(output, inputs, Leftover::discard, {}, new_header_path(output.path)) {}

Output PendingHeader::data_output() const {
  // Only a data file that is there now has been found to be the old header's.
  return {data_path_, header_output_.overwrite && name_is_taken(data_path_), header_output_.sync};
}

fs::path PendingHeader::data_model() const {
  return name_is_taken(data_path_) || !name_is_taken(header_output_.path) ? data_path_ : header_output_.path;
}

double PendingHeader::commit_pair(const std::string& text, PendingFile& data, const std::function<void()>& check) {
  const Stopwatch stopwatch;
  const fs::path& header = header_output_.path;
  const fs::path old = old_header_path(header);
  header_file_.file().write(0, std::ssize(text), text.data());
  header_file_.file().resize(std::ssize(text));  // This frees the blocks reserved past the end.
  header_file_.file().check_written();
  // The kernel's own stamps advance only every few milliseconds, so another file may share one. This clock counts
  // nanoseconds.
  const fs::file_time_type now = fs::file_time_type::clock::now();
  data.seal();
  std::error_code ignored;
  for (const fs::path& path : {data.path(), header_file_.path()}) fs::last_write_time(path, now, ignored);
  header_file_.seal();
  try {
    check();
    const bool replaces = name_is_taken(header);
    if (replaces) {
      if (!header_output_.overwrite || fs::is_directory(header, ignored)) throw InputError(system_message(EEXIST));
      if (::rename(header.c_str(), old.c_str()) != 0) throw InputError(system_message(errno));
    }
    if (const int code = data.take_name(); code != 0) {
      if (replaces) ::rename(old.c_str(), header.c_str());
      throw InputError(fmt::format("{}: {}", data_path_.string(), system_message(code)));
    }
  } catch (const InputError& error) {
    data.unseal();
    header_file_.unseal();
    throw Error(
        fmt::format("cannot name the result {0}: {1}; it is complete, so move {2} and {3} to a free folder "
                    "yourself, as {4} and {5}",
                    header.string(), error.what(), header_file_.path().string(), data.path().string(),
                    header.filename().string(), data_path_.filename().string()));
  }
  ::unlink(old.c_str());
  header_file_.commit();
  return header_output_.sync ? stopwatch.seconds() : 0;
}

bool is_in_commit(const fs::path& header, const fs::path& data) {
  return (name_is_taken(old_header_path(header)) || data_await_header(header, data)) && !name_is_taken(header);
}

bool settle_interrupted_commit(const fs::path& header, const fs::path& data) {
  if (!is_in_commit(header, data)) return false;
  const std::optional<PosixFile> waiting = open_locked(new_header_path(header), header, Leftover::keep);
  if (!waiting) throw_is_being_written(header);
  const fs::path old = old_header_path(header);
  if (data_await_header(header, data)) {
    ::unlink(old.c_str());
    return ::rename(waiting->name().c_str(), header.c_str()) == 0;
  }
  ::unlink(waiting->name().c_str());
  ::rename(old.c_str(), header.c_str());
  return false;
}

}  // namespace ctrecon
