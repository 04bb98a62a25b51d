#include "scan/scan_values.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/if_readable.hpp"
#include "formats/formats.hpp"
#include "formats/zeiss.hpp"
#include "options/choices.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

void check_count(double count, const std::string& source, std::string_view remedy) {
  if (count > 0 && std::isnormal(static_cast<float>(count))) return;
  throw InputError(fmt::format("{} is {}, but must be a positive count{}", source, count, remedy));
}

/// Throws InputError if the options state the open beam, or the kind of values, in ways that contradict each other.
void check_options_agree(const ScanOptions& options) {
  const Corrections& corrections = options.corrections;
  const bool has_level = options.open_beam || corrections.find_open_beam;
  if (options.open_beam && (corrections.find_open_beam || corrections.open_beam_region)) {
    throw InputError(
        with_option_names("the open beam is both given in counts and to be measured; leave out `open_beam=COUNTS` "
                          "or `open_beam_region`"));
  }
  if (has_level && !options.flats.empty())
    throw InputError(with_option_names("`open_beam` takes the place of flats; leave out either it or `flats`"));
  if (options.values.value_or(Values::counts) != Values::counts &&
      (has_level || !options.flats.empty() || !options.darks.empty())) {
    throw InputError(
        format_message("{} is for counts; leave out either it or `values={}`",
                       option_name(has_level ? "open_beam" : (options.flats.empty() ? "darks" : "flats")),
                       name_of(*options.values)));
  }
  if (options.open_beam) check_count(*options.open_beam, option_name("open_beam"), "");
}

Values choose_values(const StoredScan& scan, const ScanOptions& options) {
  if (options.values.value_or(Values::counts) != Values::counts) return *options.values;
  if (options.open_beam || options.corrections.find_open_beam || options.corrections.open_beam_region ||
      !options.flats.empty() || scan.flats || !scan.open_beam.is_absent())
    return Values::counts;
  const bool are_counts = options.values || scan.values == Values::counts || !options.darks.empty();
  if (!are_counts && !scan.frames->info().is_integer) return Values::line_integrals;
  throw InputError(format_message(
      "{} holds {}, but there are no flats {}; give them with `flats`, or the counts of a pixel with nothing in "
      "the beam with `open_beam=COUNTS` or `find_open_beam`, or say what else the frames are with `values`",
      scan.frames->label(), are_counts ? "counts" : "integers", scan.where_flats_belong));
}

/// Opens the flats or the darks in a file that an option names. Only Zeiss's files state their exposure time.
SharedFrames open_named_references(const std::filesystem::path& path, Role role, const StoredScan& scan,
                                   const ScanOptions& options) {
  if (is_zeiss_name(path)) return open_zeiss_frames(path, role, scan.exposure);
  return open_other_frames(path, role, scan.frames->shape(), options.raw);
}

/// Opens the flats or the darks that the options name, or else those of the scan. Returns null if there are none.
SharedFrames open_references(Role role, const StoredScan& scan, const ScanOptions& options,
                             ScanFindings& findings) {
  const bool are_flats = role == Role::flats;
  const std::filesystem::path& given = are_flats ? options.flats : options.darks;
  const StoredScan::LazyFrames& own = are_flats ? scan.flats : scan.darks;
  if (given.empty() && !own) return nullptr;
  if (!given.empty()) findings.files.push_back(Location(given).file);
  SharedFrames images = given.empty() ? own() : open_named_references(given, role, scan, options);
  const Origin origin = given.empty() ? Origin::file : Origin::flag;
  findings.settings.push_back({are_flats ? "flat_frames" : "dark_frames",
                               origin,
                               static_cast<double>(images->shape()[0]),
                               {},
                               images->label()});
  if (!given.empty() || scan.flats_were_guessed)
    findings.settings.push_back({are_flats ? "flats" : "darks", origin, images->label()});
  if (given.empty() && scan.flats_were_guessed)
    findings.notices.push_back(fmt::format("the {} are {}", are_flats ? "flats" : "darks", images->label()));
  return images;
}

/// Returns the scan's own flats, or null if they cannot be used, which may be why the user has set them aside.
SharedFrames usable_flats(const StoredScan& scan) {
  const auto open = [&] {
    const SharedFrames flats = scan.flats();
    const Shape& shape = flats->shape();
    flats->check_complete({0, shape[0]});
    return shape[1] == scan.frames->shape()[1] && shape[2] == scan.frames->shape()[2] ? flats : nullptr;
  };
  return if_readable(open).value_or(nullptr);
}

}  // namespace

ScanValues read_values(const StoredScan& scan, const ScanOptions& options, ScanFindings& findings) {
  std::vector<Setting>& settings = findings.settings;
  settings.push_back({"values"});
  check_options_agree(options);
  ScanValues result{choose_values(scan, options)};
  result.kind_is_assumed = !options.values && scan.values != result.kind;
  const bool by_flag = options.values || options.open_beam || !options.flats.empty();
  settings.back() = {"values", by_flag ? Origin::flag : Origin::file, std::string(name_of(result.kind))};
  if (result.kind != Values::counts) return result;

  if (options.open_beam) {
    result.open_beam = options.open_beam;
    settings.push_back({"open_beam", Origin::flag, *options.open_beam, "counts"});
  } else if (options.corrections.find_open_beam) {
    settings.push_back({"open_beam", Origin::flag, "auto"});
    if (scan.flats) result.unused_flats = usable_flats(scan);
  } else {
    result.flats = open_references(Role::flats, scan, options, findings);
  }
  if (const Stored<double>& stored = scan.open_beam; !stored.is_absent() && !result.flats && !result.open_beam &&
                                                     !options.corrections.find_open_beam &&
                                                     !options.corrections.open_beam_region) {
    const std::string remedy = with_option_names("; give it with `open_beam=COUNTS` or `find_open_beam`");
    if (!stored.value) throw InputError(stored.problem + remedy);
    check_count(*stored.value, stored.source, remedy);
    result.open_beam = stored.value;
    settings.push_back({"open_beam", Origin::file, *stored.value, "counts", stored.source});
  }
  result.darks = open_references(Role::darks, scan, options, findings);
  return result;
}

}  // namespace ctrecon
