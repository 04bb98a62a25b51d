#include "keywords.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <stdexcept>

namespace ctrecon::python {
namespace {

std::string complaint(const char* name, nb::handle value, const std::string& wanted) {
  constexpr std::size_t kLongest = 60;
  const std::string shown = nb::repr(value).c_str();
  return std::string(name) + " must be " + wanted + ", not " +
         (shown.size() <= kLongest ? shown : std::string("this ") + nb::inst_name(value).c_str());
}

[[noreturn]] void refuse_type(const char* name, nb::handle value, const char* wanted) {
  throw nb::type_error(complaint(name, value, wanted).c_str());
}

template <class Field>
void cast_to(const char* name, nb::handle value, Field& field, const char* wanted) {
  if (!nb::try_cast(value, field)) refuse_type(name, value, wanted);
}

/// Reads the ends of a slice into `range`, and returns its step.
Index read_slice(const char* name, nb::handle value, IndexRange& range) {
  if (!nb::isinstance<nb::slice>(value)) refuse_type(name, value, "a slice");
  const auto part = [&](const char* which) {
    std::optional<Index> index;
    if (const nb::object given = value.attr(which); !given.is_none()) read(name, given, index);
    if (index.value_or(0) < 0) throw InputError(complaint(name, value, "a slice without negative numbers"));
    return index;
  };
  range = {part("start").value_or(0), part("stop")};
  return part("step").value_or(1);
}

/// Converts NumPy's scalars and PyTorch's tensors to Python's own values.
nb::object plain(nb::handle value) {
  return nb::hasattr(value, "tolist") ? value.attr("tolist")() : nb::borrow(value);
}

/// Converts a field to the Python value from which read() would set it.
struct KeywordValue {
  nb::object operator()(bool* field) const { return nb::bool_(*field); }
  nb::object operator()(double* field) const { return nb::float_(*field); }
  nb::object operator()(Index* field) const { return nb::int_(*field); }
  nb::object operator()(std::string* field) const { return nb::cast(*field); }
  /// A path becomes a str, because pathlib would drop a trailing slash.
  nb::object operator()(std::filesystem::path* field) const {
    return nb::module_::import_("os").attr("fsdecode")(nb::bytes(field->c_str()));
  }
  nb::object operator()(IndexRange* field) const { return slice_of(*field, nb::none()); }
  nb::object operator()(PixelRegion* field) const {
    return nb::make_tuple((*this)(&field->rows), (*this)(&field->columns));
  }
  nb::object operator()(const SteppedRange& field) const { return slice_of(*field.range, (*this)(field.step)); }
  nb::object operator()(const ChoiceField& field) const { return nb::cast(std::string(field.word())); }
  nb::object operator()(const ByteCount& field) const { return (*this)(field.bytes); }

  template <class Number>
  nb::object operator()(std::vector<Number>* field) const {
    return nb::tuple(nb::cast(*field));
  }
  template <class Value>
  nb::object operator()(std::optional<Value>* field) const {
    return *field ? (*this)(&**field) : nb::none();
  }
  /// The remaining types occur only in the options of grids and outputs.
  template <class Field>
  nb::object operator()(const Field& /*field*/) const {
    throw std::logic_error("an option of this type cannot be returned to Python");
  }

  nb::object slice_of(IndexRange range, const nb::object& step) const {
    return nb::handle(&PySlice_Type)(range.begin, (*this)(&range.end), step);
  }
};

}  // namespace

void read(const char* name, nb::handle value, bool& field) { cast_to(name, plain(value), field, "True or False"); }
void read(const char* name, nb::handle value, double& field) { cast_to(name, value, field, "a number"); }
void read(const char* name, nb::handle value, Index& field) { cast_to(name, value, field, "a whole number"); }
void read(const char* name, nb::handle value, std::string& field) { cast_to(name, value, field, "a str"); }
void read(const char* name, nb::handle value, std::filesystem::path& field) {
  cast_to(name, value, field, "the name of a file");
}
void read(const char* name, nb::handle value, std::vector<double>& field) {
  cast_to(name, plain(value), field, "a sequence of numbers");
}
void read(const char* name, nb::handle value, std::vector<Index>& field) {
  cast_to(name, plain(value), field, "a sequence of whole numbers");
}

void read(const char* name, nb::handle value, IndexRange& field) {
  if (read_slice(name, value, field) != 1) throw InputError(complaint(name, value, "a slice without a step"));
}

void read(const char* name, nb::handle value, PixelRegion& field) {
  if (!nb::isinstance<nb::tuple>(value) || nb::len(value) != 2)
    refuse_type(name, value, "a slice of rows and one of columns, such as numpy.s_[10:90, :]");
  read(name, nb::object(value[0]), field.rows);
  read(name, nb::object(value[1]), field.columns);
}

void read(const char* name, nb::handle value, VoxelRegion& field) {
  if (!nb::isinstance<nb::tuple>(value) || nb::len(value) != 3)
    refuse_type(name, value, "three slices, along z, y and x, such as numpy.s_[10:90, :, :]");
  read(name, nb::object(value[0]), field.z);
  read(name, nb::object(value[1]), field.y);
  read(name, nb::object(value[2]), field.x);
}

void read(const char* name, nb::handle value, const WindowField& field) {
  constexpr const char* kWanted = "a low and a high end, each a number or a percentile such as '99.9%'";
  if (nb::isinstance<nb::str>(value)) refuse_type(name, value, kWanted);
  std::array<nb::object, 2> ends;
  cast_to(name, value, ends, kWanted);
  const auto text_of = [&](const nb::object& end) -> std::string {
    if (nb::isinstance<nb::str>(end)) return nb::str(end).c_str();
    double number = 0;
    cast_to(name, end, number, kWanted);
    return nb::repr(nb::float_(number)).c_str();
  };
  parse_window(text_of(ends[0]) + "," + text_of(ends[1]), *field.encoding);
}

void read(const char* name, nb::handle value, Shard& field) {
  std::array<Index, 2> numbers{};
  cast_to(name, value, numbers, "two whole numbers, the index from 0 and the count");
  field = {numbers[0], numbers[1]};
}

void read(const char* name, nb::handle value, const ChoiceField& field) {
  std::string listed;
  for (std::size_t position = 0; position < field.words.size(); ++position) {
    const std::string_view word = field.words[position];
    if (nb::isinstance<nb::str>(value) && value.equal(nb::str(word.data(), word.size())))
      return field.choose(position);
    listed.append(listed.empty() ? "one of '" : ", '").append(word).append("'");
  }
  throw InputError(complaint(name, value, listed));
}

void read(const char* /*name*/, nb::handle value, const ByteCount& field) {
  *field.bytes = parse_size(nb::str(value).c_str());
}

void read(const char* name, nb::handle value, const SteppedRange& field) {
  *field.step = read_slice(name, value, *field.range);
}

void read(const char* name, nb::handle value, GridSize& field) {
  std::array<Index, 3> zyx{};
  cast_to(name, value, zyx, "three whole numbers");
  field = {zyx[2], zyx[1], zyx[0]};
}

void read(const char* name, nb::handle value, Eigen::Vector3d& field) {
  std::array<double, 3> zyx{};
  cast_to(name, value, zyx, "three numbers");
  field = {zyx[2], zyx[1], zyx[0]};
}

nb::dict keywords_of(const OptionList& options, const OptionList& defaults) {
  nb::dict keywords;
  for (std::size_t row = 0; row < options.size(); ++row) {
    const nb::object value = std::visit(KeywordValue(), options[row].field);
    if (!value.equal(std::visit(KeywordValue(), defaults[row].field)))
      keywords[std::string(options[row].keyword).c_str()] = value;
  }
  return keywords;
}

Keywords& Keywords::take(const OptionList& options) {
  for (const Option& option : options) {
    const std::string name(option.keyword);
    // A shard may also be a text of the command's, such as "auto", which only the row can parse.
    if (const nb::handle value = find(name.c_str());
        std::holds_alternative<Shard*>(option.field) && nb::isinstance<nb::str>(value)) {
      option.parse(nb::str(value).c_str());
      continue;
    }
    std::visit(
        [&]<class Field>(const Field& field) {
          if constexpr (std::is_pointer_v<Field>) {
            take(name.c_str(), *field);
          } else {
            take(name.c_str(), field);
          }
        },
        option.field);
  }
  return *this;
}

bool Keywords::has(const char* name) const { return given_.contains(name) && !given_[name].is_none(); }

void Keywords::refuse_others() const {
  for (const auto& [key, value] : given_) {
    const std::string name = nb::str(key).c_str();
    if (std::ranges::count(known_, name) > 0) continue;
    std::string message = "there is no option '" + name + "' here; the options are";
    for (const std::string& known : known_) message.append(&known == known_.data() ? " " : ", ").append(known);
    throw nb::type_error(message.c_str());
  }
}

nb::handle Keywords::find(const char* name) {
  if (std::ranges::count(known_, name) == 0) known_.emplace_back(name);
  PyObject* const value = PyDict_GetItemString(given_.ptr(), name);
  return value != nullptr ? value : Py_None;
}

}  // namespace ctrecon::python
