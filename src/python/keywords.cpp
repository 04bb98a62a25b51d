#include "keywords.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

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

template <class Choice>
void choose(const char* name, nb::handle value, Choice& field,
            std::initializer_list<std::pair<const char*, Choice>> choices) {
  std::string listed;
  for (const auto& [word, choice] : choices) {
    if (nb::isinstance<nb::str>(value) && value.equal(nb::str(word))) {
      field = choice;
      return;
    }
    listed.append(listed.empty() ? "one of '" : ", '").append(word).append("'");
  }
  throw InputError(complaint(name, value, listed));
}

/// Returns the step.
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

/// NumPy's booleans and PyTorch's tensors as Python's own values.
nb::object plain(nb::handle value) {
  return nb::hasattr(value, "tolist") ? value.attr("tolist")() : nb::borrow(value);
}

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

void read(const char* name, nb::handle value, VoxelWindow& field) {
  std::array<double, 2> ends{};
  cast_to(name, value, ends, "two numbers, low and high");
  field = {ends[0], ends[1]};
}

void read(const char* name, nb::handle value, Shard& field) {
  std::array<Index, 2> numbers{};
  cast_to(name, value, numbers, "two whole numbers, the index from 0 and the count");
  field = {numbers[0], numbers[1]};
}

void read(const char* name, nb::handle value, Beam& field) {
  choose(name, value, field, {{"cone", Beam::cone}, {"parallel", Beam::parallel}});
}

void read(const char* name, nb::handle value, Filter& field) {
  using enum Filter;
  choose(name, value, field,
         {{"ram-lak", ram_lak},
          {"shepp-logan", shepp_logan},
          {"cosine", cosine},
          {"hamming", hamming},
          {"hann", hann}});
}

void read(const char* name, nb::handle value, Format& field) {
  choose(name, value, field, {{"text", Format::text}, {"json", Format::json}});
}

void read(const char* name, nb::handle value, Mask& field) {
  choose(name, value, field, {{"fov", Mask::fov}, {"none", Mask::none}});
}

void read(const char* name, nb::handle value, Method& field) {
  using enum Method;
  choose(name, value, field, {{"sirt", sirt}, {"os-sart", os_sart}, {"cgls", cgls}, {"fista-tv", fista_tv}});
}

void read(const char* name, nb::handle value, Model& field) {
  choose(name, value, field, {{"interpolated", Model::interpolated}, {"siddon", Model::siddon}});
}

void read(const char* name, nb::handle value, Precision& field) {
  choose(name, value, field, {{"fast", Precision::fast}, {"exact", Precision::exact}});
}

void read(const char* name, nb::handle value, Values& field) {
  using enum Values;
  choose(name, value, field,
         {{"counts", counts}, {"transmission", transmission}, {"line-integrals", line_integrals}});
}

void read(const char* name, nb::handle value, VoxelType& field) {
  choose(name, value, field, {{"float32", VoxelType::float32}, {"uint16", VoxelType::uint16}});
}

Keywords& Keywords::take_size(const char* name, Index& bytes) {
  const nb::handle value = find(name);
  if (!value.is_none()) bytes = parse_size(nb::str(value).c_str());
  return *this;
}

Keywords& Keywords::take_slice(const char* name, IndexRange& range, Index& step) {
  if (const nb::handle value = find(name); !value.is_none()) step = read_slice(name, value, range);
  return *this;
}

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
  known_.emplace_back(name);
  PyObject* const value = PyDict_GetItemString(given_.ptr(), name);
  return value != nullptr ? value : Py_None;
}

}  // namespace ctrecon::python
