#include "ctrecon/errors.hpp"
#include "viewer/background_job.hpp"
#include "viewer/pictures.hpp"
#include "viewer/routes.hpp"
#include "viewer/tuned_scan.hpp"

namespace ctrecon::viewer {
namespace {

using Channel = WorkQueue::Channel;

/// Returns one member of a request's body, or null if the body has no such member.
Json member_of_body(const Request& request, const char* name) {
  const Json body = parse_stored_json(request.body, /*allow_exceptions=*/false);
  if (!body.is_object()) throw InputError("the body must be a JSON object");
  return body.value(name, Json());
}

/// Answers the requests about a scan. The scan is used only on the queue's thread. A copy of its last state serves
/// the requests that should not wait for that thread.
class ScanServer {
 public:
  ScanServer(const Setup& setup, WorkQueue& queue) : queue_(queue) {
    queue.run(Channel::none, [&] {
      scan_ = std::make_unique<TunedScan>(setup, queue.on_progress());
      publish();
    });
  }

  Reply state(const Request& /*request*/) { return published()->state; }

  Reply change_settings(const Request& request) {
    const Json changes = member_of_body(request, "changes");
    return in_turn(Channel::settings, [&] {
      scan_->change(changes);
      publish();
      return published()->state;
    });
  }

  Reply settings_file(const Request& /*request*/) {
    return {published()->settings.settings_file(),
            "application/toml",
            {{"Content-Disposition", R"(attachment; filename="settings.toml")"}}};
  }

  Reply plane(const Request& request) {
    const Query query(request);
    return in_turn(query.pane(), [&] {
      const Grid& grid =
          query.choice("grid", {"volume", "surroundings"}) == 0 ? scan_->grid() : scan_->surroundings();
      return picture_reply(scan_->resident().reconstruct(grid, region_of_plane(query, grid), query.step()),
                           scan_->revision());
    });
  }

  Reply frame(const Request& request) { return frames(Query(request), /*is_sinogram=*/false); }
  Reply sinogram(const Request& request) { return frames(Query(request), /*is_sinogram=*/true); }

  Reply estimate(const Request& /*request*/) {
    return in_turn(Channel::estimate, [&] { return Reply::of_json({{"seconds", scan_->expected_seconds()}}); });
  }

  Reply job_status(const Request& /*request*/) { return Reply::of_json(job_.status()); }

  Reply start_job(const Request& request) {
    const bool replaces = member_of_body(request, "replace") == true;
    // The job waits its turn, so that it includes a change of the settings that was sent just before. If the scan's
    // files have changed, the page is made to show what the job will read.
    queue_.run(Channel::none, [&] {
      scan_->change(Json::object());
      publish();
      job_.start(scan_->settings(), replaces);
    });
    return job_status(request);
  }

  Reply cancel_job(const Request& request) {
    job_.cancel();
    return job_status(request);
  }

 private:
  struct Published {
    Reply state;
    Settings settings;
  };

  Reply in_turn(Channel channel, const std::function<Reply()>& answer) {
    Reply reply;
    queue_.run(channel, [&] { reply = answer(); });
    return reply;
  }

  Reply frames(const Query& query, bool is_sinogram) {
    return in_turn(query.pane(), [&] {
      ResidentScan& scan = scan_->resident();
      const bool is_raw = query.choice("kind", {"raw", "corrected"}) == 0;
      const FrameRegion region =
          region_of_frames(query, is_raw ? scan.layout().raw_shape : scan.scan().geometry().shape(), is_sinogram);
      return picture_reply(
          is_raw ? scan.raw_frames(region, query.step()) : scan.line_integrals(region, query.step()),
          scan_->revision());
    });
  }

  void publish() {
    auto latest = std::make_shared<const Published>(Published{Reply::of_json(scan_->state()), scan_->settings()});
    const std::lock_guard lock(mutex_);
    published_ = std::move(latest);
  }

  std::shared_ptr<const Published> published() {
    const std::lock_guard lock(mutex_);
    return published_;
  }

  WorkQueue& queue_;
  std::unique_ptr<TunedScan> scan_;
  std::mutex mutex_;
  std::shared_ptr<const Published> published_;
  BackgroundJob job_;
};

}  // namespace

Routes routes_of_scan(const Setup& setup, WorkQueue& queue) {
  const auto server = std::make_shared<ScanServer>(setup, queue);
  const auto to = [&](Reply (ScanServer::*answer)(const Request&)) {
    return Route(std::bind_front(answer, server));
  };
  return {{"GET api/state", to(&ScanServer::state)},
          {"POST api/settings", to(&ScanServer::change_settings)},
          {"GET api/settings.toml", to(&ScanServer::settings_file)},
          {"GET api/plane", to(&ScanServer::plane)},
          {"GET api/frame", to(&ScanServer::frame)},
          {"GET api/sinogram", to(&ScanServer::sinogram)},
          {"GET api/estimate", to(&ScanServer::estimate)},
          {"GET api/job", to(&ScanServer::job_status)},
          {"POST api/job", to(&ScanServer::start_job)},
          {"POST api/job/cancel", to(&ScanServer::cancel_job)}};
}

}  // namespace ctrecon::viewer
