#include "batch/batch_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/digest.hpp"
#include "batch/name_patterns.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/run.hpp"
#include "formats/location.hpp"
#include "jobs/job_outline.hpp"
#include "options/parsers.hpp"
#include "settings_file.hpp"
#include "volumes/volume_format.hpp"

namespace ctrecon::cli {
namespace {

namespace fs = std::filesystem;

using Entries = std::vector<Entry>;

std::vector<Command> job_commands() {
  std::vector<Command> commands = all_commands();
  std::erase_if(commands, [](const Command& command) { return !command.outline; });
  return commands;
}

/// Calls `read`, and puts the entry's file and line before the message of any InputError.
template <class Read>
auto at_place(const Entry& entry, Read read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", entry.place, error.what()));
  }
}

/// Removes and returns a key that the batch reads itself, and that is not a flag of the job's command.
std::optional<Entry> take(Entries& entries, const std::string& name) {
  const auto found = std::ranges::find(entries, name, &Entry::name);
  if (found == entries.end()) return std::nullopt;
  Entry entry = *found;
  entries.erase(found);
  if (entry.text.empty())
    throw InputError(fmt::format("{}: {} must be a text in quotes", entry.place, name.substr(2)));
  return entry;
}

void refuse_shards(const Entries& entries) {
  if (const auto shard = std::ranges::find(entries, "--shard", &Entry::name); shard != entries.end())
    throw InputError(shard->place +
                     ": a job of a batch has no shards; 'ctrecon batch --shard' shares out the jobs");
}

/// The keys of a [[job]] or of the [defaults].
struct Section {
  explicit Section(Entries entries)
      : keys(std::move(entries)), command(take(keys, "--command")), settings(take(keys, "--settings")) {
    if (const auto list = take(keys, "--devices")) devices = list->text;
    if (const auto size = take(keys, "--host-memory"))
      host_memory = at_place(*size, [&] { return parse_size(size->text); });
    refuse_shards(keys);
  }

  Entries keys;
  std::optional<Entry> command;
  std::optional<Entry> settings;
  std::string devices;
  Index host_memory = 0;
};

const Command& command_of(const std::optional<Entry>& entry, const std::vector<Command>& commands) {
  if (!entry) return commands.front();
  std::vector<std::string> names(commands.size());
  std::ranges::transform(commands, names.begin(), &Command::name);
  return commands[at_place(*entry, [&] { return parse_choice(entry->text, {names.begin(), names.end()}); })];
}

[[noreturn]] void refuse_key(const Entry& entry, const Command& command, const std::vector<Command>& commands) {
  for (const Command& other : commands) {
    if (other.find(entry.name) == nullptr) continue;
    throw InputError(fmt::format("{}: {} is not for {}; remove it, or add command = \"{}\"", entry.place,
                                 entry.name.substr(2), command.name, other.name));
  }
  refuse_entry(entry, command, {"--input", "--glob", "--command", "--settings"});
}

fs::path path_of(const BatchJob& job, const std::string& name) {
  for (const Entries& layer : job.layers) {
    if (const auto entry = std::ranges::find(layer, name, &Entry::name); entry != layer.end()) return entry->path();
  }
  return {};
}

/// Returns the files that a job writes: its output, that output's data file if it has one, and its preview.
std::vector<fs::path> places_of(const BatchJob& job) {
  std::vector<fs::path> places{job.output, job.preview};
  if (const auto data_file = format_of(job.output).data_file) places.push_back(data_file(job.output));
  std::erase(places, fs::path());
  return places;
}

BatchJob make_job(const std::string& place, const Command& command, const Section& own, const Section& defaults,
                  const std::vector<std::string>& inputs, const fs::path& folder) {
  const fs::path input = inputs.front();
  const auto for_this_input = [&](Entries entries) {
    for (Entry& entry : entries) {
      const Flag* const flag = command.find(entry.name);
      if (flag != nullptr && flag->is_path)
        entry.text = at_place(entry, [&] { return filled_in(entry.text, input, folder); });
    }
    return entries;
  };
  std::string problem;
  const auto settings_of = [&](const Section& section) -> Entries {
    if (!section.settings) return {};
    Entry file = *section.settings;
    file.text = at_place(file, [&] { return filled_in(file.text, input, folder); });
    try {
      Entries entries = read_settings(file.path());
      refuse_shards(entries);
      const std::vector<Command> all = all_commands();
      std::vector<std::string> given;
      apply_settings(entries, *std::ranges::find(all, command.name, &Command::name), all,
                     given);  // only checks the entries
      return entries;
    } catch (const InputError& error) {
      // A mistake in a shared settings file stops the batch. A file that is named after the scan counts as part of
      // that scan's input, so a mistake there fails only its job.
      if (file.text == section.settings->text) throw;
      problem = error.what();
      return {};
    }
  };
  BatchJob job{
      .place = place,
      .command = command.name,
      .input = folder / input,
      .layers = {for_this_input(own.keys), settings_of(own), for_this_input(defaults.keys), settings_of(defaults)},
      .devices = own.devices,
      .host_memory = own.host_memory};
  job.problem = problem;
  for (const std::string& name : std::span(inputs).subspan(1)) job.stacked_inputs.push_back(folder / name);
  // A scan that is converted has no preview, so one that is shared with a batch's reconstructions is not for it.
  if (command.name == "convert" && !(defaults.command && defaults.command->text == command.name)) {
    for (Entries& shared : std::span(job.layers).subspan(1)) take(shared, "--preview");
  }
  job.output = path_of(job, "--output");
  for (const std::string& name : inputs) {
    if (!job.output.empty() && canonical_path(job.output) == canonical_path(Location(folder / name).file))
      job.problem = "its output would destroy its input; choose another name";
  }
  if (command.find("--preview") != nullptr) job.preview = path_of(job, "--preview");
  job.configured();
  // A batch knows a job to be done by its output, so a preview alone is no job.
  if (job.output.empty()) job.problem = "its output has no name; give it one";
  return job;
}

/// Drops the jobs whose input, found by a glob, is an output or preview that an earlier run of this batch left
/// beside its inputs, finished or partial. Such a job is kept if it comes from another [[job]] and its command
/// reads that kind of file, as the user may then have meant it. check_jobs_are_independent() refuses that case.
void drop_earlier_outputs(std::vector<BatchJob>& jobs) {
  std::map<fs::path, BatchJob*> writers;
  for (BatchJob& job : jobs) {
    for (const fs::path& path : places_of(job)) {
      if (canonical_path(path) != canonical_path(job.input)) writers[canonical_path(path)] = &job;
    }
  }
  const auto reads_earlier_output = [&](const BatchJob& job) {
    const fs::path input = canonical_path(job.input);
    const bool reads_volume =
        job.command == "project" || (job.command == "convert" && !writes_scan(job.command, job.output));
    for (fs::path path = input; path.has_relative_path(); path = path.parent_path()) {
      const std::string name = path.filename();
      const auto found = writers.find(path.parent_path() / name.substr(0, name.rfind(".partial")));
      if (found == writers.end()) continue;
      BatchJob& writer = *found->second;
      // A file of bare samples is a scan, unless it lies beside the header that this batch gave it.
      const auto data_file = format_of(writer.output).data_file;
      if (std::error_code ignored; data_file != nullptr && input == canonical_path(data_file(writer.output)))
        return fs::exists(writer.output, ignored);
      if (input != canonical_path(writer.output)) return true;
      if (writer.place != job.place && writes_scan(writer.command, writer.output) != reads_volume) return false;
      return writer.output_is_matched = true;
    }
    return false;
  };
  std::vector<bool> is_dropped(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i)
    is_dropped[i] = jobs[i].input_is_matched && reads_earlier_output(jobs[i]);
  std::vector<BatchJob> kept;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (!is_dropped[i]) kept.push_back(std::move(jobs[i]));
  }
  jobs = std::move(kept);
}

/// Throws InputError if two jobs write the same file, or if one job reads what another writes.
void check_jobs_are_independent(const std::vector<BatchJob>& jobs) {
  std::map<fs::path, const BatchJob*> writers;
  for (const BatchJob& job : jobs) {
    if (!job.problem.empty()) continue;
    for (const fs::path& path : places_of(job)) {
      const BatchJob& first = *writers.emplace(canonical_path(path), &job).first->second;
      if (&first == &job) continue;
      throw InputError(fmt::format(
          "the jobs for {} ({}) and {} ({}) both write {}; give each its own name, as with {{stem}} or {{parent}}",
          first.input.string(), first.place, job.input.string(), job.place, path.string()));
    }
  }
  for (const BatchJob& job : jobs) {
    std::vector<fs::path> inputs = job.stacked_inputs;
    inputs.push_back(job.input);
    for (const char* name : {"--like", "--flats", "--darks", "--angles", "--geometry", "--image-keys", "--shifts"})
      inputs.push_back(path_of(job, name));
    for (const fs::path& path : inputs) {
      const auto writer = path.empty() ? writers.end() : writers.find(canonical_path(Location(path).file));
      if (writer == writers.end() || writer->second == &job) continue;
      throw InputError(
          fmt::format("{}: this job reads {}, which another ({}) writes; jobs run in any order, so put "
                      "them in two batches",
                      job.place, path.string(), writer->second->place));
    }
  }
}

Section defaults_in(const std::vector<Table>& tables, const fs::path& path) {
  if (const Entries& loose = tables.front().entries; !loose.empty())
    throw InputError(
        fmt::format("{}: {} must stand under [defaults] or [[job]]", loose[0].place, loose[0].name.substr(2)));
  const Table* found = nullptr;
  for (const Table& table : std::span(tables).subspan(1)) {
    if (table.name == "job") continue;
    if (table.name != "defaults" || found != nullptr) {
      throw InputError(
          fmt::format("{}: there is no table {}; did you mean {}?", table.place, table.name,
                      table.name.starts_with('j') || table.name.starts_with('J') ? "[[job]]" : "one [defaults]"));
    }
    found = &table;
  }
  if (std::ranges::count(tables, "job", &Table::name) == 0)
    throw InputError(fmt::format("{} has no job; add a [[job]] with an input and an output", path.string()));
  Section defaults(found != nullptr ? found->entries : Entries{});
  for (const char* name : {"--input", "--glob"}) {
    if (const auto entry = take(defaults.keys, name))
      throw InputError(fmt::format("{}: {} must stand under a [[job]]", entry->place, name + 2));
  }
  return defaults;
}

}  // namespace

Command BatchJob::configured() const {
  const std::vector<Command> all = all_commands();
  Command own = *std::ranges::find(all, command, &Command::name);
  std::vector<std::string> given;
  if (own.note_own_flags) {
    std::vector<std::string> keys(layers.front().size());
    std::ranges::transform(layers.front(), keys.begin(), &Entry::name);
    own.note_own_flags(keys);
  }
  for (const Entries& layer : layers) apply_settings(layer, own, all, given);
  bool takes_stack = false;
  for (const FlagGroup& group : own.groups) {
    for (const Flag& flag : group.flags) {
      if (flag.is_list()) {
        takes_stack = true;
        for (const fs::path& scan : stacked_inputs) flag.set(scan.string());
      } else if (!flag.names.starts_with('-')) {
        flag.set(input.string());
      } else if (flag.required && std::ranges::count(given, flag.long_name()) == 0) {
        throw InputError(fmt::format("{}: this job needs the key {}", place, flag.long_name().substr(2)));
      }
    }
  }
  if (!takes_stack && !stacked_inputs.empty())
    throw InputError(fmt::format("{}: {} takes one input, and no list of them", place, command));
  return own;
}

BatchFile read_batch_file(const fs::path& path) {
  const std::vector<Table> tables = read_tables(path);
  const std::vector<Command> commands = job_commands();
  const Section defaults = defaults_in(tables, path);
  Entries unused_defaults = defaults.keys;
  for (const Entry& entry : defaults.keys) {
    if (std::ranges::none_of(commands, [&](const Command& one) { return one.find(entry.name) != nullptr; }))
      refuse_key(entry, command_of(defaults.command, commands), commands);
  }

  BatchFile batch{{}, defaults.devices, defaults.host_memory};
  std::uint64_t named_inputs = 0;
  for (const Table& table : tables) {
    if (table.name != "job") continue;
    Section own(table.entries);
    const std::optional<Entry> input = take(own.keys, "--input");
    const std::optional<Entry> glob = take(own.keys, "--glob");
    const Command& command = command_of(own.command ? own.command : defaults.command, commands);
    for (const Entry& entry : own.keys) {
      if (command.find(entry.name) == nullptr) refuse_key(entry, command, commands);
    }
    std::erase_if(unused_defaults, [&](const Entry& entry) { return command.find(entry.name) != nullptr; });
    if (input.has_value() == glob.has_value())
      throw InputError(table.place +
                       ": a job needs either input, for one scan, or glob, for all that a pattern matches");

    const std::vector<std::string> matches =
        glob ? matches_of(glob->text, path.parent_path()) : std::vector<std::string>{};
    for (const std::string& name : matches.empty() ? std::vector{(input ? input : glob)->text} : matches) {
      const std::vector<std::string> inputs = input && !input->items.empty() ? input->items : std::vector{name};
      BatchJob& job =
          batch.jobs.emplace_back(make_job(table.place, command, own, defaults, inputs, path.parent_path()));
      job.input_is_matched = !matches.empty();
      // Shards may start hours apart, and new scans may arrive meanwhile. A match is therefore assigned to a shard
      // by the hash of its name, and not by its position in the list.
      job.shard_key = glob ? Digest().add(name).mixed() : named_inputs++;
    }
    if (glob && matches.empty())
      batch.jobs.back().problem = "nothing matches this pattern; it is relative to the batch file";
  }
  if (!unused_defaults.empty())
    refuse_key(unused_defaults.front(), command_of(defaults.command, commands), commands);
  drop_earlier_outputs(batch.jobs);
  check_jobs_are_independent(batch.jobs);
  return batch;
}

}  // namespace ctrecon::cli
