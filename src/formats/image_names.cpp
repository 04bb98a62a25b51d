#include "formats/image_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "ctrecon/array.hpp"
#include "ctrecon/errors.hpp"
#include "files/text_file.hpp"

namespace ctrecon {
namespace {

/// A longer run of digits may not fit an Index.
constexpr std::size_t kMostDigits = 18;

template <class Words>
bool is_among(const std::string& word, const Words& words) {
  return std::ranges::find(words, word) != words.end();
}

Role role_of_word(const std::string& word) {
  constexpr std::array kFlats = {"ff", "ref", "refs", "refhst", "reference", "ob", "openbeam", "io", "gain", "air"};
  constexpr std::array kDarks = {"df", "di", "dc", "offset"};
  const auto has = [&](const char* part) { return word.find(part) != std::string::npos; };
  if (has("dark") || is_among(word, kDarks)) return Role::darks;
  return has("flat") || has("white") || has("bright") || is_among(word, kFlats) ? Role::flats : Role::frames;
}

std::vector<std::string> words_not_in(std::string_view name, std::string_view neutral) {
  std::vector<std::string> words = words_of(name);
  const std::vector<std::string> others = words_of(neutral);
  std::erase_if(words, [&](const std::string& word) { return is_among(word, others); });
  return words;
}

/// Returns whether a minus sign precedes the number, and whether a decimal point joins it to another number.
std::pair<bool, bool> sign_and_point(std::string_view name, std::string_view number) {
  const std::string_view before = name.substr(0, number.data() - name.data());
  const std::string_view after = name.substr(before.size() + number.size());
  return {before.ends_with('-'),
          (before.size() > 1 && before.back() == '.' && is_digit(before[before.size() - 2])) ||
              (after.size() > 1 && after[0] == '.' && is_digit(after[1]))};
}

/// The frames of a series, sorted by the number at one position in their names.
struct Counter {
  struct Frame {
    Index number;
    std::size_t name;
  };

  /// `frames` stays empty if a name lacks the number, or if a changing sign or fraction shows it to be an angle and
  /// not a count.
  Counter(const Series& series, std::size_t which) : position(which) {
    const std::vector<std::string_view> first = numbers_in(series.front());
    const auto [has_dash, has_point] = sign_and_point(series.front(), first[position]);
    for (std::size_t i = 0; i < series.size(); ++i) {
      const std::vector<std::string_view> numbers = numbers_in(series[i]);
      const auto changes = [&](std::size_t other) {
        return other < first.size() && numbers[other] != first[other];
      };
      if (numbers.size() <= position || numbers[position].size() > kMostDigits ||
          sign_and_point(series[i], numbers[position]).first != has_dash ||
          (has_point && (numbers.size() != first.size() || changes(position - 1) || changes(position + 1)))) {
        frames.clear();
        return;
      }
      frames.push_back({std::stoll(std::string(numbers[position])), i});
    }
    std::ranges::sort(frames, {}, &Frame::number);
    step = span();
    for (std::size_t i = 1; i < frames.size(); ++i) step = std::min(step, frames[i].number - frames[i - 1].number);
  }

  Index span() const { return frames.back().number - frames.front().number; }
  Index missing() const { return (span() + step - 1) / step + 1 - std::ssize(frames); }

  std::size_t position;
  std::vector<Frame> frames;
  Index step = 0;  ///< the smallest difference of neighbouring numbers; 0 if two are equal
};

std::string name_the_gap(const Series& series, const Counter& counter, const std::string& folder) {
  const auto before = std::ranges::adjacent_find(
      counter.frames, [&](const auto& a, const auto& b) { return b.number - a.number > counter.step; });
  const std::string missing =
      with_numbers_replaced(series[before->name], [&](std::string_view number, std::size_t at) {
        return at == counter.position ? fmt::format("{:0{}}", before->number + counter.step, number.size())
                                      : std::string(number);
      });
  return fmt::format("the numbering in {} has a gap: {} is missing between {} and {}{}", folder, missing,
                     series[before->name], series[before[1].name],
                     counter.missing() > 1 ? fmt::format(", and {} more", counter.missing() - 1) : "");
}

/// Returns true if the count starts after 0 or 1, and nothing explains that. A count may start at a round thousand,
/// or be a camera's running number, which is far higher. The numbers before it may also belong to other images,
/// such as the flats.
bool starts_late(const Series& series, const Counter& counter, const std::vector<std::string>& neighbours) {
  const Index first = counter.frames.front().number;
  if (first <= counter.step || first % 1000 <= 1 || first / counter.step > 2 * std::ssize(series) + 1) return false;
  const std::size_t from_end = numbers_in(series.front()).size() - counter.position;
  const std::set<std::string_view> own(series.begin(), series.end());
  std::map<std::string, std::set<Index>> taken;
  for (const std::string& name : neighbours) {
    const std::vector<std::string_view> numbers = numbers_in(name);
    if (numbers.size() >= from_end && !own.contains(name))
      taken[series_key(name)].insert(to_number<Index>(numbers[numbers.size() - from_end]).value_or(0));
  }
  // A series that also has the frames' first number is counted on its own, and so explains nothing.
  return std::ranges::none_of(taken, [&](const auto& other) {
    return other.second.contains(first - counter.step) && !other.second.contains(first);
  });
}

}  // namespace

std::vector<std::string_view> numbers_in(std::string_view name) {
  std::vector<std::string_view> numbers;
  for (std::size_t end = 0; end < name.size(); ++end) {
    const std::size_t first = end;
    while (end < name.size() && is_digit(name[end])) ++end;
    if (end > first) numbers.push_back(name.substr(first, end - first));
  }
  return numbers;
}

std::string with_numbers_replaced(std::string_view name, const NumberReplacer& replace) {
  std::string result;
  std::size_t done = 0;
  std::size_t position = 0;
  for (const std::string_view number : numbers_in(name)) {
    const auto first = static_cast<std::size_t>(number.data() - name.data());
    result.append(name.substr(done, first - done)).append(replace(number, position++));
    done = first + number.size();
  }
  return result.append(name.substr(done));
}

bool is_image_name(std::string_view name) {
  const std::string lower = lower_case(name);
  return !name.starts_with('.') && (lower.ends_with(".tif") || lower.ends_with(".tiff") || lower.ends_with(".png"));
}

std::string series_key(std::string_view name) {
  std::string key = with_numbers_replaced(lower_case(name), [](std::string_view, std::size_t) { return "/"; });
  for (const char* signed_number : {"-/", "+/"}) {
    for (std::size_t at = key.find(signed_number); at != std::string::npos; at = key.find(signed_number, at))
      key.erase(at, 1);
  }
  if (key.ends_with(".tiff")) key.pop_back();
  return key;
}

void sort_naturally(std::vector<std::string>& names) {
  std::vector<std::pair<std::string, std::string>> keyed;
  for (std::string& name : names) {
    std::string key = with_numbers_replaced(lower_case(name), [](std::string_view number, std::size_t) {
      return fmt::format("{:0>{}}", number, kMostDigits);
    });
    keyed.emplace_back(std::move(key), std::move(name));
  }
  std::ranges::sort(keyed);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = std::move(keyed[i].second);
}

std::vector<Series> series_among(std::vector<std::string> names) {
  sort_naturally(names);
  std::map<std::string, Series> by_key;
  for (std::string& name : names) by_key[series_key(name)].push_back(std::move(name));
  std::vector<Series> all;
  all.reserve(by_key.size());
  for (auto& [key, series] : by_key) all.push_back(std::move(series));
  std::ranges::stable_sort(all, std::greater(), &Series::size);
  return all;
}

std::string pattern_of(const Series& series) {
  const std::vector<std::string_view> last = numbers_in(series.back());
  return with_numbers_replaced(series.front(), [&](std::string_view number, std::size_t position) {
    return std::string(position < last.size() && last[position] == number ? number : "*");
  });
}

Role role_of(std::string_view name, std::string_view neutral) {
  Role role = Role::frames;
  // The last word with a role decides, because a name usually starts with the name of the object.
  for (const std::string& word : words_not_in(name, neutral)) {
    if (role_of_word(word) != Role::frames) role = role_of_word(word);
  }
  return role;
}

std::string shared_words(const std::vector<Series>& all) {
  std::string shared;
  for (const std::string& word : words_of(all.front().front())) {
    const auto has_it = [&](const Series& series) { return is_among(word, words_of(series.front())); };
    if (std::ranges::all_of(all, has_it)) shared += word + " ";
  }
  return shared;
}

std::vector<std::string> distinctive_words(std::string_view name, std::string_view neutral) {
  constexpr std::array kGeneric = {"tif",   "tiff", "png",  "field", "fields", "image", "images", "img", "before",
                                   "after", "pre",  "post", "start", "end",    "avg",   "mean",   "ms",  "current"};
  // A file's ending does not set its series apart, so it is removed. The same word elsewhere in a name does, as
  // "raw" tells "flat_raw.tif" from "flat.tif".
  constexpr std::array kEndings = {".mha", ".mhd", ".nrrd", ".nhdr", ".npy", ".raw", ".bin", ".dat"};
  if (const std::size_t dot = name.rfind('.');
      dot != std::string_view::npos && is_among(lower_case(name.substr(dot)), kEndings))
    name = name.substr(0, dot);
  std::vector<std::string> words = words_not_in(name, neutral);
  std::erase_if(words, [&](const std::string& word) { return is_among(word, kGeneric); });
  return words;
}

bool names_only_a_role(std::string_view name, std::string_view neutral) {
  return std::ranges::all_of(distinctive_words(name, neutral),
                             [](const std::string& word) { return role_of_word(word) != Role::frames; });
}

bool is_from_after_the_scan(std::string_view name) {
  return std::ranges::any_of(words_of(name), [](const std::string& word) {
    return word.ends_with("after") || word == "post" || word == "end";
  });
}

std::optional<Numbering> sort_by_counter(Series& series, const std::string& folder,
                                         const std::vector<std::string>& neighbours) {
  if (series.size() < 2) return Numbering();
  std::optional<Counter> best;
  for (std::size_t position = 0; position < numbers_in(series.front()).size(); ++position) {
    Counter counter(series, position);
    if (counter.step > 0 && (!best || counter.span() < best->span())) best = std::move(counter);
  }
  if (!best) return std::nullopt;
  Numbering numbering;
  if (best->missing() > 0) numbering.gap = name_the_gap(series, *best, folder);
  // A gap this large may come from a counter that wrapped around.
  if (best->missing() > std::ssize(series))
    throw InputError(numbering.gap + "; their order is in doubt, so number them anew");
  if (starts_late(series, *best, neighbours)) {
    numbering.late_start = fmt::format("the numbering in {} starts at {}, so the first images may be missing",
                                       folder, series[best->frames.front().name]);
  }
  Series sorted;
  for (const Counter::Frame& frame : best->frames) sorted.push_back(std::move(series[frame.name]));
  series = std::move(sorted);
  return numbering;
}

Series first_scan_among(const Series& series) {
  const std::vector<std::string_view> first = numbers_in(series.front());
  Series longest;
  for (std::size_t position = 0; position < first.size(); ++position) {
    Series alike;
    std::ranges::copy_if(series, std::back_inserter(alike), [&](const std::string& name) {
      std::vector<std::string_view> numbers = numbers_in(name);
      if (position < numbers.size()) numbers[position] = first[position];
      return numbers == first && series_key(name) == series_key(series.front());
    });
    if (alike.size() > std::max<std::size_t>(longest.size(), 1) && Counter(alike, position).step > 0)
      longest = std::move(alike);
  }
  return longest;
}

}  // namespace ctrecon
