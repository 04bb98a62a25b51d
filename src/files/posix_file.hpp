#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "base/box.hpp"

namespace ctrecon {

/// The system's words for an errno value.
std::string system_message(int code);

/// A write of part of a page makes the kernel read or clear the rest.
inline constexpr Index kPageBytes = 4096;

/// Throws Error.
[[noreturn]] void throw_cannot_write(const std::filesystem::path& name, int code);

/// Owns a file descriptor. Any thread may read or write at any time.
class PosixFile {
 public:
  /// `name` is for messages.
  PosixFile(int descriptor, std::filesystem::path name) : descriptor_(descriptor), name_(std::move(name)) {}
  PosixFile(PosixFile&& other) noexcept;
  PosixFile& operator=(PosixFile&&) = delete;
  ~PosixFile() { close(); }

  void close();
  /// It stays open for as long as this one.
  void hold(PosixFile other) { held_ = std::make_unique<PosixFile>(std::move(other)); }

  int descriptor() const { return descriptor_; }
  const std::filesystem::path& name() const { return name_; }
  Index size() const;
  /// Throws InputError unless all the bytes are there.
  void read(Index offset, Index bytes, void* to) const;
  void write(Index offset, Index bytes, const void* from) const;
  void resize(Index bytes) const;
  /// Claims disk blocks, where the file system can, and leaves the size as it is.
  void reserve(Index offset, Index bytes) const;
  /// Waits until it is on the disk.
  void sync() const;
  /// The same for these bytes alone, however many others are waiting. It must be open for reading and writing.
  void sync(Index offset, Index bytes) const;
  /// A network file system reports a failed write only when a descriptor is closed.
  void check_written() const;

 private:
  int descriptor_;
  std::filesystem::path name_;
  std::unique_ptr<PosixFile> held_;
};

/// Throws InputError unless it is an ordinary file that can be read.
PosixFile open_input(const std::filesystem::path& path);

/// A dense array that lies in a file, x fastest.
struct RawArray {
  Index offset = 0;  ///< of the first element, in bytes
  Shape shape{};
  Index element_bytes = 0;

  /// Calls transfer(offset in the file, bytes, offset in the box) for each longest run that is contiguous in both.
  void for_each_run(const Box& box, const std::function<void(Index, Index, Index)>& transfer) const;
  /// The memory holds the box alone.
  void read(const PosixFile& file, const Box& box, void* to) const;
  void write(const PosixFile& file, const Box& box, const void* from) const;
  void sync(const PosixFile& file, Range slices) const;
};

}  // namespace ctrecon
