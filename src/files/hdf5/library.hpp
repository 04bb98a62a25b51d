#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <utility>

#include "base/sample_type.hpp"

namespace ctrecon::hdf5 {

/// Room for the name of a file or an object.
using Name = std::array<char, 4096>;

/// Held around every call into HDF5, which is not thread-safe in most builds. Meanwhile HDF5 prints no errors;
/// afterwards the caller's error handler is back. Locks nest.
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

/// Owns an identifier of any kind, or the negative result of a failed call.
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

/// HDF5's innermost reason why the last call failed. Call it before any other HDF5 function.
std::string last_error();

hid_t native_type(SampleType type);

/// File access through one plain descriptor. Without `locking`, HDF5 takes no lock on the file.
Handle file_access(bool locking);

}  // namespace ctrecon::hdf5
