#include "viewer/background_job.hpp"

#include "ctrecon/errors.hpp"
#include "viewer/state_json.hpp"

namespace ctrecon::viewer {

BackgroundJob::~BackgroundJob() {
  cancel();
  if (thread_.joinable()) thread_.join();
}

void BackgroundJob::start(const Settings& settings, bool replaces_own_output) {
  if (settings.output().empty())
    throw InputError("the viewer may not write a volume; start it with -o and a name, or run the command yourself");
  FdkArguments arguments = settings.arguments();
  const std::lock_guard lock(mutex_);
  if (state_ == State::running) throw InputError("a job is running; wait for it, or cancel it");
  if (thread_.joinable()) thread_.join();
  std::error_code ignored;
  if (replaces_own_output && written_ == std::filesystem::last_write_time(settings.output(), ignored))
    arguments.output.overwrite = true;
  state_ = State::running;
  fraction_ = 0;
  stopwatch_ = {};
  error_.clear();
  notices_.clear();
  is_cancelled_ = false;
  thread_ = std::thread([this, scan = settings.scan(), arguments] { run(scan, arguments); });
}

void BackgroundJob::run(const std::filesystem::path& scan_path, FdkArguments arguments) {
  arguments.scan.on_notice = arguments.method.on_notice = [this](std::string_view notice) {
    notify({}, std::string(notice));
    const std::lock_guard lock(mutex_);
    notices_.emplace_back(notice);
  };
  arguments.scan.on_progress = arguments.method.on_progress = [this](double fraction) {
    const std::lock_guard lock(mutex_);
    fraction_ = fraction;
    return !is_cancelled_;
  };
  State state = State::done;
  std::string error;
  try {
    const Scan scan = open_scan(scan_path, arguments.scan);
    const Outcome outcome =
        fdk_to_file(scan, arguments.volume.grid_for(scan.geometry()), arguments.output, arguments.method).outcome;
    if (outcome != Outcome::already_done) {
      notify(arguments.method.on_notice, outcome == Outcome::done ? "wrote " + arguments.output.path.string()
                                                                  : "this shard is done, and waits for the others");
    }
  } catch (const Cancelled&) {
    state = State::cancelled;
  } catch (const std::exception& failure) {
    state = State::failed;
    error = failure.what();
    notify({}, "the job failed: " + error);
  }
  const std::lock_guard lock(mutex_);
  if (std::error_code ignored; state == State::done) {
    written_ = std::filesystem::last_write_time(arguments.output.path, ignored);
    fraction_ = 1;
  }
  state_ = state;
  error_ = error;
  seconds_ = stopwatch_.seconds();
}

Json BackgroundJob::status() const {
  const std::lock_guard lock(mutex_);
  constexpr std::array kNamesOfStates{"idle", "running", "done", "failed", "cancelled"};
  return {{"state", kNamesOfStates.at(static_cast<std::size_t>(state_))},
          {"fraction", fraction_},
          {"seconds", state_ == State::running ? stopwatch_.seconds() : seconds_},
          {"error", error_},
          {"messages", describe_notices(notices_)},
          {"has_written", written_.has_value()}};
}

}  // namespace ctrecon::viewer
