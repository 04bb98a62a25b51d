#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "ctrecon/ctrecon.hpp"
#include "interpreter.hpp"
#include "options/table.hpp"

namespace ctrecon::python {

// Each `read` sets a field from the value of the keyword `name`, or throws an error that says what the keyword
// takes.

void read(const char* name, nb::handle value, bool& field);
void read(const char* name, nb::handle value, double& field);
void read(const char* name, nb::handle value, Index& field);
void read(const char* name, nb::handle value, std::string& field);
void read(const char* name, nb::handle value, std::filesystem::path& field);
void read(const char* name, nb::handle value, std::vector<double>& field);
void read(const char* name, nb::handle value, std::vector<Index>& field);
/// Takes a slice without a step.
void read(const char* name, nb::handle value, IndexRange& field);
/// Takes two slices in array order: rows, then columns.
void read(const char* name, nb::handle value, PixelRegion& field);
void read(const char* name, nb::handle value, VoxelRegion& field);
void read(const char* name, nb::handle value, Shard& field);
/// Borrows the object, which the caller must keep alive.
inline void read(const char* /*name*/, nb::handle value, nb::handle& field) { field = value; }

/// Takes a word of the choice, spelled as on the command line.
void read(const char* name, nb::handle value, const ChoiceField& field);
/// Takes a number of bytes, or a text such as "8GiB".
void read(const char* name, nb::handle value, const ByteCount& field);
/// Takes two ends, each of which is a number or a percentile such as "99.9%".
void read(const char* name, nb::handle value, const WindowField& field);
/// Takes a slice, which may have a step.
void read(const char* name, nb::handle value, const SteppedRange& field);

template <class Enumeration>
requires std::is_enum_v<Enumeration>
void read(const char* name, nb::handle value, Enumeration& field) { read(name, value, ChoiceField(&field)); }

/// Takes three numbers in array order: z, y, x.
void read(const char* name, nb::handle value, GridSize& field);
void read(const char* name, nb::handle value, Eigen::Vector3d& field);

template <class Field>
void read(const char* name, nb::handle value, std::optional<Field>& field) {
  read(name, value, field.emplace());
}

/// Returns the keywords from which Keywords::take() would set these options again. It leaves out each option that
/// equals its row in `defaults`. Both lists must be the rows of ScanOptions, or both those of FdkOptions.
nb::dict keywords_of(const OptionList& options, const OptionList& defaults);

/// The keyword arguments of a call. One that is absent or None leaves its field at the library's default.
class Keywords {
 public:
  explicit Keywords(nb::dict given) : given_(std::move(given)) {}

  template <class Field>
  Keywords& take(const char* name, Field& field) {
    if (const nb::handle value = find(name); !value.is_none()) read(name, value, field);
    return *this;
  }
  /// Takes the keywords of rows from the table of options.
  Keywords& take(const OptionList& options);
  /// Returns whether a keyword was given, and is not None.
  bool has(const char* name) const;

  /// Raises TypeError if a keyword was not taken.
  void refuse_others() const;

 private:
  nb::handle find(const char* name);

  nb::dict given_;
  std::vector<std::string> known_;
};

}  // namespace ctrecon::python
