#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace ctrecon {

/// The 64-bit FNV-1a hash. It detects accidental differences between inputs, and is not cryptographic. Stored files
/// hold its values, so the algorithm must not change.
class Digest {
 public:
  Digest& add(std::string_view bytes) {
    for (const char byte : bytes) value_ = (value_ ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
    return *this;
  }
  /// Returns 32 well-mixed bits, for assigning items to buckets by a remainder. The plain hash does not suit that
  /// use, because its low bits depend only on the low bits of each byte.
  std::uint64_t mixed() const { return (value_ ^ (value_ >> 32)) * 0x9e3779b97f4a7c15 >> 32; }
  std::string text() const { return fmt::format("{:016x}", value_); }

 private:
  std::uint64_t value_ = 0xcbf29ce484222325;
};

}  // namespace ctrecon
