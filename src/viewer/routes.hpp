#pragma once

#include "viewer/http_server.hpp"
#include "viewer/viewer.hpp"
#include "viewer/work_queue.hpp"

namespace ctrecon::viewer {

/// Answers one kind of request, on any thread. It may throw.
using Route = std::function<Reply(const Request&)>;
/// The keys are such as "GET api/state".
using Routes = std::map<std::string, Route>;

/// These open the input, and return the routes that own it. The queue must outlive them.
Routes routes_of_scan(const Setup& setup, WorkQueue& queue);
Routes routes_of_volume(const Setup& setup, WorkQueue& queue);

}  // namespace ctrecon::viewer
