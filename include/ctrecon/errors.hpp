#pragma once

#include <stdexcept>

#pragma GCC visibility push(default)
namespace ctrecon {

/// Every exception of the library derives from this class. The message names the cause and the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The request cannot work as given. The caller must change a file, a size or an option.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The GPUs are too full just now. The same request can succeed later.
class DevicesBusy : public Error {
 public:
  using Error::Error;
};

/// A device failed. After an illegal address only a new process can use CUDA again.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// The progress callback asked to stop.
class Cancelled : public Error {
 public:
  using Error::Error;
};

}  // namespace ctrecon
#pragma GCC visibility pop
