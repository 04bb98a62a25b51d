#pragma once

// The form of one row in the table of options. The Python bindings read these rows too, so this header includes
// nothing beyond the public API.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ctrecon/volume.hpp"
#include "options/choices.hpp"

namespace ctrecon {

/// What an option does to a job's result.
enum class Effect {
  none,    ///< The option decides where or how fast the job runs, so a resumed run may change it.
  result,  ///< The option changes the values that the job writes, so it is part of the job's identity.
  /// The option changes the result through a stage. Unless such an option is set, FDK runs no stages, and
  /// normalizes the samples as it filters them.
  correction,
  /// The option asks for an estimate from the frames, which may or may not change the result. Where a number can
  /// express the estimate, that number takes the option's place in the record and in the identity.
  estimate,
};

/// How an option enters the record in the output file and, if it changes the result, the job's identity.
enum class Recording {
  /// The option is stored if it changes the result and differs from its default. Every new option should take this
  /// rule, because jobs that do not use the option then keep the identity that earlier releases gave them.
  if_set,
  /// The option is stored even at its default. A new row with this rule would change every earlier identity.
  always,
  /// The code that resolves the option must store the value in force, which may come from a file or a default.
  resolved,
};

/// The heading under which a command's help lists an option. A command takes or leaves whole groups.
enum class OptionGroup {
  geometry,
  movement,
  files,
  frames,
  normalization,
  corrections,
  volume,
  method,
  devices,
  output,
  volume_file,
  resuming,
  plan,
};

/// A field of any enumeration in choices.hpp, optional or not.
struct ChoiceField {
  template <class Enumeration>
  requires std::is_enum_v<Enumeration> ChoiceField(Enumeration* field)
      : words(names_of_all<Enumeration>()),
        word([field] { return name_of(*field); }),
        choose([field](std::size_t position) { *field = static_cast<Enumeration>(position); }) {}

  template <class Enumeration>
  requires std::is_enum_v<Enumeration> ChoiceField(std::optional<Enumeration>* field)
      : words(names_of_all<Enumeration>()),
        word([field] { return *field ? name_of(**field) : std::string_view(); }),
        choose([field](std::size_t position) { *field = static_cast<Enumeration>(position); }) {}

  std::vector<std::string_view> words;
  /// Returns the word for the field's value, which is empty if the field is not set.
  std::function<std::string_view()> word;
  /// Sets the field to the value at a position in `words`.
  std::function<void(std::size_t)> choose;
};

/// A field that holds a number of bytes, which users may write as "8GiB".
struct ByteCount {
  Index* bytes;
};

/// Two fields that users give together, as A:B:STEP or as a Python slice.
struct SteppedRange {
  IndexRange* range;
  Index* step;
};

/// The window of an encoding together with the fields that make its ends percentiles, as in "0,99.9%".
struct WindowField {
  VoxelEncoding* encoding;
};

/// Points at the C++ field of an option. Its type decides how a flag is parsed, what Python accepts, and how the
/// value is stored.
using OptionField =
    std::variant<bool*, std::optional<bool>*, double*, std::optional<double>*, Index*, std::optional<Index>*,
                 std::string*, std::filesystem::path*, std::vector<double>*, std::vector<Index>*, IndexRange*,
                 PixelRegion*, std::optional<PixelRegion>*, WindowField, Shard*, std::optional<GridSize>*,
                 std::optional<Eigen::Vector3d>*, ChoiceField, ByteCount, SteppedRange, VoxelRegion*>;

/// One option, bound to a field of the caller's. That field must outlive the row.
struct Option {
  /// The Python keyword.
  std::string_view keyword;
  /// The flag. Consecutive rows that share a flag take the values between its commas, as in "--bin 2,4".
  std::string_view flag;
  OptionField field;
  Effect effect;
  Recording recording;
  /// What the help calls the flag's value, such as "MM". A switch has none, and a choice lists its words.
  std::string_view value_name{};
  std::string_view help{};

  OptionGroup group{};
  /// The key in the record. Rows that share a key are stored as one value.
  std::string_view stored_name = keyword;
  /// See by_words().
  std::vector<std::string_view> words{};
  /// See parsed_by().
  std::function<void(const std::string&)> parse{};

  Option&& stored_as(std::string_view key) && {
    stored_name = key;
    return std::move(*this);
  }
  /// Makes a boolean field a special value of the previous row's flag, as in "--open-beam auto". The first word
  /// sets the field to true, and a second word sets it to false.
  Option&& by_words(std::vector<std::string_view> values) && {
    words = std::move(values);
    return std::move(*this);
  }
  /// Replaces the parser that the field's type would choose for the flag's text.
  Option&& parsed_by(std::function<void(const std::string&)> parser) && {
    parse = std::move(parser);
    return std::move(*this);
  }

  /// Returns whether the field has this type, optional or not.
  template <class Value>
  bool holds() const {
    return std::holds_alternative<Value*>(field) || std::holds_alternative<std::optional<Value>*>(field);
  }
  bool is_boolean() const { return holds<bool>(); }
  bool is_path() const { return std::holds_alternative<std::filesystem::path*>(field); }
  /// Returns the value that a switch gives its field. A flag such as --no-sync turns its field off.
  bool switched_value() const { return !flag.starts_with("--no-"); }
};

using OptionList = std::vector<Option>;

/// Returns the rows of one group, in the table's order.
inline OptionList in_group(OptionList options, OptionGroup group) {
  std::erase_if(options, [&](const Option& option) { return option.group != group; });
  return options;
}

}  // namespace ctrecon
