// Each parser must answer any input with either a valid result or an InputError. CTRECON_FUZZ_TARGET names the
// function below that a fuzzer calls.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "ctrecon/run.hpp"
#include "devices/device_list.hpp"
#include "files/text_file.hpp"
#include "files/unit_names.hpp"
#include "formats/image_patterns.hpp"
#include "formats/text/angle_list.hpp"
#include "formats/text/geometry_file.hpp"
#include "formats/vendor_file.hpp"

namespace ctrecon::fuzz {

void require(bool condition) {
  if (!condition) std::abort();
}

/// Runs one step, and accepts an InputError from it as long as that has a message.
template <class Step>
void attempt(Step step) {
  try {
    step();
  } catch (const InputError& error) {
    require(*error.what() != '\0');
  }
}

void angles(const std::string& text) {
  const auto check = [](const AngleList& list) {
    require(!list.angles.numbers.empty());
    require(std::ranges::all_of(list.angles.numbers, [](double angle) { return std::isfinite(angle); }));
  };
  attempt([&] { check(parse_angles(text, "file")); });
  attempt([&] { check(parse_angles(text, "file", {1, 4}, 2)); });
}

void vectors(const std::string& text) {
  const GeometryFile file = parse_geometry_file(text, "file");
  require(!file.views.empty());
  Geometry(4, 4, file.views, file.beam.value_or(Beam::cone));
}

void rtk(const std::string& text) { require(!parse_rtk_geometry(text, "file").views.empty()); }

void check(const VendorFile& file) {
  require(std::ranges::all_of(file.shape, [](Index side) { return side >= 1 && side <= kMaxSide; }));
  const StoredOrbit& orbit = file.orbit;
  require(!orbit.angles.value || std::ssize(orbit.angles.value->numbers) == file.shape[0]);
  for (const Stored<double>* stored :
       {&orbit.source_to_axis, &orbit.source_to_detector, &orbit.pixel_width, &orbit.pixel_height,
        &orbit.center_column, &orbit.center_row, &orbit.roll, &file.open_beam})
    require(std::isfinite(stored->value.value_or(0)));
}

void nikon(const std::string& text) { check(parse_nikon({text, "file"}, "stem")); }

void skyscan(const std::string& text) {
  const Ini ini(text, "file");
  attempt([&] { check(parse_skyscan(ini, "stem", std::nullopt)); });
  check(parse_skyscan(ini, "stem", 1));
}

void phoenix(const std::string& text) { check(parse_phoenix({text, "file"}, "stem")); }

void image_names(const std::string& text) {
  const std::vector<std::string_view> lines = pieces_of(text, "\n");
  std::vector<Series> all = series_among({lines.begin(), lines.end()});
  if (!lines.empty()) all.emplace_back(lines.begin(), lines.end());  // a pattern can match any set of names
  for (const Series& series : all) {
    pattern_of(series);
    first_scan_among(series);
    suggested_pattern("folder", series, series);
    role_of(series.front(), series.back());
    names_only_a_role(series.front(), series.back());
    Series sorted = series;
    attempt([&] { sort_by_counter(sorted, "folder", all.front()); });
    require(std::ranges::is_permutation(sorted, series));
  }
}

void option_values(const std::string& text) {
  Machine machine{{Device{}, Device{}}};
  machine.devices[0].gpu = 0;
  machine.devices[0].processors = 132;
  machine.devices[1].processors = 8;
  attempt([&] { require(!choose_devices(text, machine).empty()); });
  attempt([&] { require(parse_size(text) >= 0); });
  require(units_factor(text, Quantity::length, "file") > 0);
}

}  // namespace ctrecon::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace ctrecon;
  fuzz::attempt([&] {
    fuzz::CTRECON_FUZZ_TARGET(decode_text({reinterpret_cast<const char*>(bytes), size}, "file"));
  });
  return 0;
}
