#include "scan/scan_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/notice.hpp"
#include "engine/read_blocks.hpp"
#include "formats/formats.hpp"
#include "options/choices.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

void check_count(double count, const std::string& source, std::string_view remedy) {
  if (count > 0 && std::isnormal(static_cast<float>(count))) return;
  throw InputError(fmt::format("{} is {}, but must be a positive count{}", source, count, remedy));
}

void check_flags_agree(const ScanOptions& options) {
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

SharedFrames open_references(Role role, const StoredScan& scan, const ScanOptions& options,
                             ScanFindings& findings) {
  const bool are_flats = role == Role::flats;
  const std::filesystem::path& given = are_flats ? options.flats : options.darks;
  const StoredScan::LazyFrames& own = are_flats ? scan.flats : scan.darks;
  if (given.empty() && !own) return nullptr;
  if (!given.empty()) findings.files.push_back(Location(given).file);
  SharedFrames images = given.empty() ? own() : open_other_frames(given, role, scan.frames->shape());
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
  if (!are_flats) return images;
  return refusing_blanks(
      images, /*zeros_are_blank=*/true,
      with_option_names("check that flats and darks are not swapped, or give other flats with `flats`"));
}

/// Some of an image's finite values, in order.
class Levels {
 public:
  Levels(const std::vector<float>& image, Index columns, Range within) {
    const Index rows = std::ssize(image) / columns;
    for (Index row = 0; row < rows; ++row) {
      for (Index column = within.begin; column < within.end; column += ceil_div(within.size(), 128)) {
        if (const float value = image[row * columns + column]; std::isfinite(value)) values_.push_back(value);
      }
    }
    std::ranges::sort(values_);
  }

  double percentile(Index percent) const {
    return values_.empty() ? 0 : values_[(std::ssize(values_) - 1) * percent / 100];
  }

 private:
  std::vector<float> values_;
};

/// Up to 128 rows of it, evenly spread.
std::vector<float> one_frame(const std::shared_ptr<const Source>& stack, const Selection& all, Index frame) {
  const std::shared_ptr<const Source> source = selected(stack, all);
  const Index stride = ceil_div(all.kept.y.size(), 128);
  std::vector<float> rows;
  with_sample_type(source->storage().type, [&]<class Sample>(Sample) {
    for (const Box& block : blocks_to_read(*source, {all.kept.x, all.kept.y, {frame, frame + 1}})) {
      std::vector<Sample> samples(block.count());
      source->read(block, samples.data());
      for (Index row = round_up(block.y.begin, stride); row < block.y.end; row += stride) {
        const Sample* const first = &samples[block.offset(0, row, frame)];
        rows.insert(rows.end(), first, first + block.x.size());
      }
    }
  });
  return rows;
}

/// In line integrals the air at the sides is the darkest of a frame. In transmission and counts it is the
/// brightest.
void check_line_integrals(const std::vector<float>& frame, Index columns, const std::string& label,
                          const NoticeCallback& on_notice) {
  const Index margin = ceil_div(columns, 32);
  const Levels all(frame, columns, {0, columns});
  const double left = Levels(frame, columns, {0, margin}).percentile(50);
  const double right = Levels(frame, columns, {columns - margin, columns}).percentile(50);
  const double air = std::max(left, right);
  if (!(air > 0 && all.percentile(75) < 1.05 * air && all.percentile(2) < 0.95 * air &&
        std::min(left, right) > 0.02 * air))
    return;
  const bool on_both_sides = std::min(left, right) > 0.8 * air;
  const bool like_transmission = air > 0.85 && air < 1.15;
  const bool like_counts = air > 50;
  const std::string finding = format_message(
      "{} looks like {} and not like line integrals, as its sides, at {:.3g}, are brighter than the object; say "
      "what it is with {} or `values=line-integrals`",
      label, like_counts ? "counts" : "transmission", air,
      like_transmission ? with_option_names("`values=transmission`")
                        : with_option_names("`flats`, `find_open_beam`"));
  if (on_both_sides && (like_transmission || like_counts)) throw InputError(finding);
  if (on_both_sides || like_transmission || like_counts) notify(on_notice, "warning: " + finding);
}

}  // namespace

ScanValues read_values(const StoredScan& scan, const ScanOptions& options, ScanFindings& findings) {
  std::vector<Setting>& settings = findings.settings;
  settings.push_back({"values"});
  check_flags_agree(options);
  ScanValues result{choose_values(scan, options)};
  result.is_assumed = !options.values && scan.values != result.values;
  const bool by_flag = options.values || options.open_beam || !options.flats.empty();
  settings.back() = {"values", by_flag ? Origin::flag : Origin::file, std::string(name_of(result.values))};
  if (result.values != Values::counts) return result;

  if (options.open_beam) {
    result.open_beam = options.open_beam;
    settings.push_back({"open_beam", Origin::flag, *options.open_beam, "counts"});
  } else if (options.corrections.find_open_beam) {
    settings.push_back({"open_beam", Origin::flag, "auto"});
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

void check_plausible(const RawScan& scan, bool is_assumed, const std::string& label,
                     const NoticeCallback& on_notice) {
  const bool has_level = scan.flats.images || scan.open_beam || scan.values == Values::transmission;
  const bool may_be_other = is_assumed && scan.values == Values::line_integrals;
  if (!may_be_other && !has_level) return;
  const Index columns = scan.selection.oriented[2];
  const std::vector<float> frame = one_frame(scan.frames, scan.selection.uncropped(), 0);
  if (may_be_other) return check_line_integrals(frame, columns, label, on_notice);

  const auto brightest = [&](const std::vector<float>& image) {
    return Levels(image, columns, {0, columns}).percentile(99);
  };
  const double level = scan.flats.images
                           ? brightest(one_frame(scan.flats.images, scan.selection.uncropped(scan.flats.count), 0))
                           : scan.open_beam.value_or(1);
  const double own = brightest(frame);
  const bool is_out_of_reach = scan.frames->storage().type == SampleType::uint8 && level > 4 * 255;
  if (own <= 2 * level && own >= level / 100 && !is_out_of_reach) return;
  const std::string finding = format_message(
      "{} reaches {:.5g} where the open beam is {:.5g}; check the flats or `open_beam`, or say what the frames are "
      "with `values`",
      label, own, level);
  if (is_out_of_reach) throw InputError("in its 8 bits, " + finding);
  if (is_assumed && own > 0 && own < level / 1000) throw InputError(finding);
  notify(on_notice, "warning: " + finding);
}

}  // namespace ctrecon
