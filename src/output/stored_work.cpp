#include "output/stored_work.hpp"

#include <fmt/core.h>

#include "base/if_readable.hpp"
#include "base/notice.hpp"
#include "files/output_places.hpp"
#include "output/slab_file.hpp"
#include "output/slabs.hpp"
#include "output/trailer.hpp"
#include "volumes/pending_folder.hpp"

namespace ctrecon {
namespace {

/// Returns null if the shard has no slab file, or the file has no trailer.
Json slab_trailer(const Output& output, Shard shard) {
  return if_readable([&] { return read_trailer(open_input(slab_path(output.path, shard))).value_or(Json()); })
      .value_or(Json());
}

bool has_request_id(const Json& stored, const std::string& request_id) {
  return stored.contains("request_id") && stored["request_id"] == request_id;
}

std::optional<FinishedWork> find_finished_output(const VolumeTarget& output, const std::string& request_id) {
  const Json record = stored_record(output);
  if (!has_request_id(record, request_id) || whole_record_text(output, record.value("volume", Json())).empty())
    return std::nullopt;
  return FinishedWork{warnings_in(record)};
}

std::optional<FinishedWork> find_finished_shard(const VolumeTarget& output, const std::string& request_id) {
  const Json trailer = slab_trailer(output, output.shard);
  if (!has_request_id(trailer, request_id)) return std::nullopt;
  const std::optional<JobIdentity> job = JobIdentity::of_work(trailer["job"]);
  const std::optional<Shape> shape = volume_shape_in(trailer["job"]);
  if (!job || !shape) return std::nullopt;
  const std::vector<Index> missing = Slabs(output, *shape, *job).missing();
  if (missing.empty() || std::ranges::count(missing, output.shard.index) > 0) return std::nullopt;
  return FinishedWork{warnings_in(trailer), missing};
}

}  // namespace

Json stored_record(const VolumeTarget& output) {
  if (std::error_code ignored; !std::filesystem::exists(output.path, ignored)) return {};
  const std::string text =
      if_readable([&] { return output.format->stored_record(output.path, std::nullopt); }).value_or("");
  const Json record = parse_stored_json(text, /*allow_exceptions=*/false);
  return record.is_object() ? record : Json();
}

void inherit_warnings(const std::filesystem::path& input, const NoticeCallback& on_notice) {
  for (const std::string& warning : warnings_in(stored_record(Output{input})))
    warn(on_notice, fmt::format("when {} was made: {}", input.filename().string(), warning));
}

bool has_work_files(const Output& output) {
  const std::filesystem::path partial = partial_path(without_last_slash(output.path));
  const std::string name = partial.filename().string();
  return std::ranges::any_of(entries_of(folder_of(partial)), [&](const std::filesystem::directory_entry& entry) {
    return entry.path().filename().string().starts_with(name);
  });
}

Warnings warnings_of_slabs(const Output& output) {
  Warnings all;
  for (Index index = 0; index < output.shard.count; ++index)
    std::ranges::move(warnings_in(slab_trailer(output, {index, output.shard.count})), std::back_inserter(all));
  return all;
}

std::optional<FinishedWork> find_finished_work(const VolumeTarget& output, const std::string& request_id) {
  if (std::error_code ignored; std::filesystem::exists(output.path, ignored))
    return find_finished_output(output, request_id);
  return output.shard.count > 1 ? find_finished_shard(output, request_id) : std::nullopt;
}

}  // namespace ctrecon
