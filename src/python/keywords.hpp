#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "ctrecon/ctrecon.hpp"
#include "interpreter.hpp"

namespace ctrecon::python {

// Each `read` sets a field from the value of the keyword `name`, or throws with what that takes.

void read(const char* name, nb::handle value, bool& field);
void read(const char* name, nb::handle value, double& field);
void read(const char* name, nb::handle value, Index& field);
void read(const char* name, nb::handle value, std::string& field);
void read(const char* name, nb::handle value, std::filesystem::path& field);
void read(const char* name, nb::handle value, std::vector<double>& field);
void read(const char* name, nb::handle value, std::vector<Index>& field);
/// A slice without a step.
void read(const char* name, nb::handle value, IndexRange& field);
/// Two slices in array order: rows, then columns.
void read(const char* name, nb::handle value, PixelRegion& field);
void read(const char* name, nb::handle value, VoxelWindow& field);
void read(const char* name, nb::handle value, Shard& field);
/// It stays the caller's.
inline void read(const char* /*name*/, nb::handle value, nb::handle& field) { field = value; }

// Choices are spelled as on the command line.

void read(const char* name, nb::handle value, Beam& field);
void read(const char* name, nb::handle value, Filter& field);
void read(const char* name, nb::handle value, Format& field);
void read(const char* name, nb::handle value, Mask& field);
void read(const char* name, nb::handle value, Method& field);
void read(const char* name, nb::handle value, Model& field);
void read(const char* name, nb::handle value, Precision& field);
void read(const char* name, nb::handle value, Values& field);
void read(const char* name, nb::handle value, VoxelType& field);

template <class Field>
void read(const char* name, nb::handle value, std::optional<Field>& field) {
  read(name, value, field.emplace());
}

/// The keyword arguments of a call. One that is absent or None leaves its field at the library's default.
class Keywords {
 public:
  explicit Keywords(nb::dict given) : given_(std::move(given)) {}

  template <class Field>
  Keywords& take(const char* name, Field& field) {
    if (const nb::handle value = find(name); !value.is_none()) read(name, value, field);
    return *this;
  }
  /// A number of bytes, or a text such as "8GiB".
  Keywords& take_size(const char* name, Index& bytes);
  /// A slice that may have a step.
  Keywords& take_slice(const char* name, IndexRange& range, Index& step);

  /// Raises TypeError if a keyword was not taken.
  void refuse_others() const;

 private:
  nb::handle find(const char* name);

  nb::dict given_;
  std::vector<std::string> known_;
};

}  // namespace ctrecon::python
