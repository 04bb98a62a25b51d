#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <utility>

#include "base/sample_type.hpp"

namespace ctrecon::hdf5 {

/// A buffer for the name of a file or of an HDF5 object.
using Name = std::array<char, 4096>;

/// Must be held around every call into HDF5, because most builds of it are not thread-safe. While the lock is held,
/// HDF5 prints no errors; afterwards the application's error handler is restored. Locks may be nested.
class Lock {
 public:
  Lock();
  ~Lock();

 private:
  std::lock_guard<std::recursive_mutex> guard_;
  H5E_auto2_t handler_ = nullptr;
  void* handler_data_ = nullptr;
  bool silenced_;
};

/// Owns an HDF5 identifier of any kind, or holds the negative result of a failed call.
class Handle {
 public:
  explicit Handle(hid_t id = -1) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  operator hid_t() const { return id_; }
  bool valid() const { return id_ >= 0; }
  hid_t release() { return std::exchange(id_, -1); }

 private:
  hid_t id_;
};

/// Returns HDF5's most specific reason why the last call failed. Any other HDF5 call in between erases that reason.
std::string last_error();

hid_t native_type(SampleType type);

/// Returns a file access list that makes HDF5 use one plain descriptor. If `locking` is false, HDF5 does not lock
/// the file.
Handle file_access(bool locking);

}  // namespace ctrecon::hdf5
