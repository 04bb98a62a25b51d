#include "options/option_values.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ctrecon {
namespace {

std::string range_text(IndexRange range) {
  return fmt::format("{}:{}", range.begin, range.end ? std::to_string(*range.end) : "");
}

Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

/// Converts a field of any type to its stored form. The stored forms are part of the file format.
struct StoredForm {
  Json operator()(bool* field) const { return *field; }
  Json operator()(double* field) const { return *field; }
  Json operator()(Index* field) const { return *field; }
  Json operator()(std::string* field) const { return text_or_null(*field); }
  Json operator()(std::filesystem::path* field) const { return text_or_null(field->string()); }
  Json operator()(IndexRange* field) const { return range_text(*field); }
  Json operator()(PixelRegion* field) const { return range_text(field->columns) + "," + range_text(field->rows); }
  Json operator()(VoxelRegion* field) const {
    return range_text(field->x) + "," + range_text(field->y) + "," + range_text(field->z);
  }
  Json operator()(const WindowField& field) const {
    const VoxelEncoding& encoding = *field.encoding;
    if (!encoding.window) return {};
    const auto end = [](double number, bool is_percentile) {
      return is_percentile ? Json(fmt::format("{}%", number)) : Json(number);
    };
    return Json::array({end(encoding.window->low, encoding.low_is_percentile),
                        end(encoding.window->high, encoding.high_is_percentile)});
  }
  Json operator()(Shard* field) const { return {field->index, field->count}; }
  Json operator()(const ChoiceField& field) const { return text_or_null(field.word()); }
  Json operator()(const ByteCount& field) const { return *field.bytes > 0 ? Json(*field.bytes) : Json(); }
  Json operator()(const SteppedRange& field) const {
    return fmt::format("{}:{}", range_text(*field.range), *field.step);
  }

  template <class Number>
  Json operator()(Eigen::Matrix<Number, 3, 1>* field) const {
    return {field->x(), field->y(), field->z()};
  }
  template <class Number>
  Json operator()(std::vector<Number>* field) const {
    return text_or_null(fmt::format("{}", fmt::join(*field, ",")));
  }
  template <class Value>
  Json operator()(std::optional<Value>* field) const {
    return *field ? (*this)(&**field) : Json();
  }
};

}  // namespace

std::vector<OptionValue> values_of(const OptionList& options, const OptionList& defaults) {
  std::vector<OptionValue> values;
  for (std::size_t row = 0; row < options.size(); ++row) {
    const Option& option = options[row];
    Json value = std::visit(StoredForm(), option.field);
    const bool is_set = value != std::visit(StoredForm(), defaults[row].field);
    if (values.empty() || values.back().name != option.stored_name) {
      values.push_back({std::string(option.stored_name), std::move(value), is_set, option.effect, option.recording,
                        option.group});
      continue;
    }
    // The row shares its stored name with the previous row, and is stored as their flag would be written.
    OptionValue& shared = values.back();
    shared.is_set = shared.is_set || is_set;
    if (option.words.empty()) {
      shared.value = shared.value.dump() + "," + value.dump();
    } else if (is_set) {
      shared.value = value == true ? option.words.front() : option.words.back();
    }
  }
  return values;
}

}  // namespace ctrecon
