#include "viewer/http_server.hpp"

#include <fmt/core.h>
#include <httplib.h>
#include <sys/random.h>

#include <optional>

#include "ctrecon/errors.hpp"

namespace ctrecon::viewer {
namespace {

constexpr const char* kLoopback = "127.0.0.1";
constexpr std::size_t kMostBodyBytes = std::size_t{64} << 10;
constexpr std::size_t kMostPathBytes = 256;
/// An idle connection holds a thread, and a browser opens up to six for each address.
constexpr std::size_t kConnectionThreads = 24;

std::string random_token() {
  std::array<std::uint64_t, 2> bits{};
  if (::getentropy(bits.data(), sizeof bits) != 0) throw Error("the system gave no random bytes for the token");
  return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

/// The time that this takes does not show how much of the secret a request has guessed.
bool starts_with_secret(const std::string& text, const std::string& secret) {
  if (text.size() < secret.size()) return false;
  unsigned difference = 0;
  for (std::size_t i = 0; i < secret.size(); ++i) difference |= static_cast<unsigned char>(text[i] ^ secret[i]);
  return difference == 0;
}

/// Any port passes, because an SSH tunnel may begin at another one. Any other name may be a foreign site's, which
/// its owner has pointed at this machine.
bool is_loopback_host(std::string host) {
  if (const std::size_t end = host.find_last_not_of("0123456789"); end != std::string::npos && host[end] == ':')
    host.resize(end);
  return host == kLoopback || host == "localhost" || host == "[::1]";
}

/// Returns the reply to a request whose headers rule it out. Its body has not been read yet.
std::optional<Reply> refusal_of(const httplib::Request& request, const std::string& root) {
  const std::string host = request.get_header_value("Host");
  if (request.get_header_value_count("Host") != 1 || !is_loopback_host(host))
    return Reply::of_error(403,
                           "the viewer answers only as 127.0.0.1 or localhost; reach it through an SSH tunnel");
  if (request.has_header("Origin") && request.get_header_value("Origin") != "http://" + host)
    return Reply::of_error(403, "the viewer answers only its own page");
  if (!starts_with_secret(request.path + "/", root))
    return Reply::of_error(403,
                           "the token is missing or wrong; open the whole address that 'ctrecon view' printed");
  if (request.path.size() < root.size()) return Reply{"", "text/plain", {{"Location", root}}, 308};
  if (request.path.size() > kMostPathBytes) return Reply::of_error(414, "the path is too long");
  if (request.method == "GET" || request.method == "HEAD") return std::nullopt;
  if (request.method != "POST") return Reply::of_error(405, "the viewer takes only GET and POST");
  // Only a plain body with a stated length is held to the limit on its size.
  if (!request.has_header("Content-Length") || request.has_header("Transfer-Encoding") ||
      request.has_header("Content-Encoding"))
    return Reply::of_error(411, "send the body uncompressed and with its Content-Length");
  if (!request.get_header_value("Content-Type").starts_with("application/json"))
    return Reply::of_error(415, "send the body as application/json");
  return std::nullopt;
}

void fill_response(Reply reply, httplib::Response& response) {
  response.status = reply.status;
  response.body = std::move(reply.body);
  response.set_header("Content-Type", reply.content_type);
  for (const auto& [name, value] : reply.headers) response.set_header(name, value);
}

}  // namespace

struct HttpServer::State {
  httplib::Server server;
  /// The path of the page, which is the token between two slashes.
  const std::string root = "/" + random_token() + "/";
  int port = 0;
  std::thread listener;
};

HttpServer::HttpServer(int port) : state_(std::make_unique<State>()) {
  httplib::Server& server = state_->server;
  // By default the library would let another process listen on the same port, and take some of the requests.
  server.set_socket_options([](int socket) {
    const int yes = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server.set_tcp_nodelay(true);
  state_->port =
      port == 0 ? server.bind_to_any_port(kLoopback) : (server.bind_to_port(kLoopback, port) ? port : -1);
  if (state_->port < 0) {
    throw InputError(
        fmt::format("cannot listen on port {} of {}, which may be in use; choose another --port, or leave the flag "
                    "out for a free one",
                    port, kLoopback));
  }
}

HttpServer::~HttpServer() { stop(); }

std::string HttpServer::address() const {
  return fmt::format("http://{}:{}{}", kLoopback, state_->port, state_->root);
}

void HttpServer::start(std::function<Reply(const Request&)> answer) {
  using Handled = httplib::Server::HandlerResponse;
  httplib::Server& server = state_->server;
  server.new_task_queue = [] { return new httplib::ThreadPool(kConnectionThreads); };
  server.set_payload_max_length(kMostBodyBytes);
  server.set_keep_alive_max_count(1000);
  server.set_keep_alive_timeout(1);  // stop() waits this many seconds for an idle connection.
  server.set_default_headers(
      {{"Cache-Control", "no-store"},
       {"Content-Security-Policy", "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'"},
       {"Cross-Origin-Resource-Policy", "same-origin"},
       {"Referrer-Policy", "same-origin"},
       {"X-Content-Type-Options", "nosniff"}});
  server.set_pre_routing_handler(
      [&root = state_->root](const httplib::Request& request, httplib::Response& response) {
        // The library has no switch for these two. Compressing a reply would take longer than computing it.
        auto& changed = const_cast<httplib::Request&>(request);
        changed.headers.erase("Accept-Encoding");
        changed.ranges.clear();
        std::optional<Reply> refusal = refusal_of(request, root);
        if (!refusal) return Handled::Unhandled;
        fill_response(std::move(*refusal), response);
        return Handled::Handled;
      });
  const httplib::Server::Handler handler = [&root = state_->root, answer = std::move(answer)](
                                               const httplib::Request& request, httplib::Response& response) {
    fill_response(
        answer({request.method == "POST", request.path.substr(root.size()), request.params, request.body}),
        response);
  };
  server.Get(".*", handler);
  server.Post(".*", handler);
  server.set_error_handler([](const httplib::Request& /*request*/, httplib::Response& response) {
    if (!response.body.empty()) return;
    const bool is_too_large = response.status == 413 || response.status == 414;
    fill_response(Reply::of_error(response.status, is_too_large ? "the request is too large; a body may have 64 KiB"
                                                                : "the request is malformed"),
                  response);
  });
  state_->listener = std::thread([&server] { server.listen_after_bind(); });
  // Until the listener runs, the library would ignore a request to stop.
  while (!server.is_running()) std::this_thread::yield();
}

void HttpServer::stop() {
  if (!state_->listener.joinable()) return;
  state_->server.stop();
  state_->listener.join();
}

}  // namespace ctrecon::viewer
