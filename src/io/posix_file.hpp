#pragma once

#include <filesystem>
#include <string>

#include "base/box.hpp"

namespace ctrecon {

/// The system's words for an errno value.
std::string system_message(int code);

/// Owns a file descriptor. Any thread may read or write at any time.
class PosixFile {
 public:
  /// `name` is for messages.
  PosixFile(int descriptor, std::filesystem::path name) : descriptor_(descriptor), name_(std::move(name)) {}
  PosixFile(PosixFile&& other) noexcept;
  PosixFile& operator=(PosixFile&&) = delete;
  ~PosixFile();

  int descriptor() const { return descriptor_; }
  Index size() const;
  /// Throws InputError unless all the bytes are there.
  void read(Index offset, Index bytes, void* to) const;
  void write(Index offset, Index bytes, const void* from) const;

 private:
  int descriptor_;
  std::filesystem::path name_;
};

/// A dense array that lies in a file, x fastest.
struct RawArray {
  Index offset = 0;  ///< of the first element, in bytes
  Shape shape{};
  Index element_bytes = 0;

  /// The memory holds the box alone.
  void read(const PosixFile& file, const Box& box, void* to) const;
  void write(const PosixFile& file, const Box& box, const void* from) const;
};

}  // namespace ctrecon
