#pragma once

#include <string>

#include "ctrecon/errors.hpp"

namespace ctrecon::cli {

/// The error of a command that failed, but still has a result to print on standard output.
class FailedWithResult : public Error {
 public:
  FailedWithResult(const std::string& message, std::string result) : Error(message), result(std::move(result)) {}

  std::string result;
};

/// An error after which the program's help is printed.
class WrongUsage : public InputError {
 public:
  WrongUsage(const std::string& message, std::string help) : InputError(message), help(std::move(help)) {}

  std::string help;
};

template <class Kind>
bool is_a(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

/// Returns the message that the user sees for an exception.
inline std::string message_of(const std::exception& error) {
  if (is_a<Cancelled>(error)) return "stopped by a signal";
  if (is_a<std::bad_alloc>(error)) return "out of host memory; free some, or lower --host-memory";
  return error.what();
}

}  // namespace ctrecon::cli
